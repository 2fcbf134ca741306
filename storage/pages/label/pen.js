// Turns the pointer into a box: a click on a detected player, a drag, or two clicks on corners.

const DRAG_SCREEN_PX = 6;
const MIN_SIDE_PX = 3;

const spanned = ([ax, ay], [bx, by]) =>
  [Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)].map((value) => rounded(value, 1));

// Where boxes overlap, the smallest: it has the least room to be clicked in.
function boxUnder([x, y], boxes) {
  const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
  const under = boxes.filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
  return under.sort((a, b) => area(a) - area(b))[0];
}

class Pen {
  // sheet() gives the size and the detected boxes of the frame, or null while none may be drawn on.
  constructor(stage, sheet, changed, drawn) {
    Object.assign(this, { sheet, drawn, point: null });
    this.reset();
    const listen = (name, handle) =>
      stage.addEventListener(name, (event) => {
        if (!sheet() || event.button > 0) return;
        this.point = pointAt(event, sheet().size);
        handle(event);
        changed();
      });
    listen("pointerdown", (event) => {
      stage.setPointerCapture(event.pointerId);
      this.press = { point: this.point, x: event.clientX, y: event.clientY, dragged: false };
    });
    listen("pointermove", ({ clientX, clientY }) => {
      const { press } = this;
      if (press) press.dragged ||= Math.hypot(clientX - press.x, clientY - press.y) > DRAG_SCREEN_PX;
    });
    listen("pointerup", () => this.press && this.release());
    listen("pointercancel", () => this.reset());
    listen("pointerleave", () => (this.point = null));
  }

  reset() {
    Object.assign(this, { press: null, corner: null, byCorners: false });
  }

  get offered() {
    return this.byCorners || this.press?.dragged ? [] : (this.sheet()?.boxes ?? []);
  }

  // The box that letting go now would give.
  get draft() {
    if (!this.point) return undefined;
    const from = this.corner ?? (this.press?.dragged ? this.press.point : null);
    return from ? spanned(from, this.point) : boxUnder(this.point, this.offered);
  }

  release() {
    const box = this.draft;
    this.press = null;
    if (box && Math.min(box[2] - box[0], box[3] - box[1]) >= MIN_SIDE_PX) this.drawn(box);
    // A first click that finds nobody is on the player's middle, and so no corner.
    else if (this.byCorners) this.corner = box ? null : this.point;
    else this.byCorners = true;
  }
}
