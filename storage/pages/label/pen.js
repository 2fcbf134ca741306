// Turns the pointer or the arrow keys into a box: a click on a detected player, a drag, or two corners.

const DRAG_SCREEN_PX = 6;
const MIN_SIDE_PX = 3;
const KEY_STEP = 0.005; // of the frame

const spanned = ([ax, ay], [bx, by]) => [Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)];

// Where boxes overlap, the smallest: it has the least room to be clicked in.
function boxUnder([x, y], boxes) {
  const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
  const under = boxes.filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
  return under.sort((a, b) => area(a) - area(b))[0];
}

class Pen {
  // sheet() gives the size and the detected boxes of the frame, or null while none may be drawn on.
  // drawn(box, detected) takes the result.
  constructor(stage, sheet, changed, drawn) {
    Object.assign(this, { sheet, drawn, spot: null });
    this.reset();
    const listen = (name, handle) =>
      stage.addEventListener(name, (event) => {
        if (event.button > 0 || (this.byKeys && name !== "pointerdown")) return;
        this.spot = spotOf(event);
        handle(event);
        changed();
      });
    listen("pointerdown", (event) => {
      this.byKeys = false;
      this.press = sheet() && { spot: this.spot, x: event.clientX, y: event.clientY, dragged: false, down: true };
      if (this.press) stage.setPointerCapture(event.pointerId);
    });
    listen("pointermove", ({ clientX, clientY }) => {
      const { press } = this;
      if (press?.down) press.dragged ||= Math.hypot(clientX - press.x, clientY - press.y) > DRAG_SCREEN_PX;
    });
    listen("pointerup", () => {
      if (this.press?.dragged) this.place();
      else if (this.press) this.press.down = false;
    });
    // Only a click knows whether it is the second of two.
    listen("click", (event) => {
      if (this.press) this.place();
      if (event.pointerType === "touch") this.spot = null;
    });
    listen("pointercancel", () => this.reset());
    listen("pointerleave", () => (this.spot = null));
  }

  reset() {
    if (this.byKeys) this.spot = null;
    Object.assign(this, { press: null, corner: null, byKeys: false });
  }

  // Whether a box is being drawn by hand.
  get busy() {
    return Boolean(this.corner || this.byKeys || this.press?.dragged);
  }

  get offered() {
    return this.busy ? [] : (this.sheet()?.boxes ?? []);
  }

  // The box that a click or letting go would give now.
  get draft() {
    const size = this.sheet()?.size;
    if (!this.spot || !size) return undefined;
    const [from, to] = [this.press?.dragged ? this.press.spot : this.corner, inPixels(this.spot, size)];
    return from ? spanned(inPixels(from, size), to) : boxUnder(to, this.offered);
  }

  place() {
    const [box, detected] = [this.draft, !this.busy];
    this.press = null;
    if (box && Math.min(box[2] - box[0], box[3] - box[1]) >= MIN_SIDE_PX) this.drawn(box, detected);
    else if (this.sheet()) this.corner = this.spot;
  }

  startKeys() {
    if (this.sheet()) Object.assign(this, { byKeys: true, corner: null, spot: [0.5, 0.5] });
  }

  move(...steps) {
    this.spot = this.spot.map((share, axis) => clamp(share + KEY_STEP * steps[axis], 0, 1));
  }
}
