// The labels: the rows that the page was written with, and the user's edits on top.
// An edit is a row; one with no box deletes its frame's label, unless it only rejects a found pass.

class Book {
  constructor(data, find) {
    Object.assign(this, { key: data.key, startId: data.start_id, start: data.rows, find });
    this.load();
  }

  load() {
    const kept = recall(this.key) ?? { startId: this.startId, edits: [], savedEdits: 0, unsaved: false };
    // A page written from other labels takes over only the edits that no file holds.
    const stale = kept.startId === this.startId ? 0 : kept.savedEdits;
    this.edits = kept.edits.filter((edit, index) => index >= stale || "rejected_s" in edit);
    this.savedEdits = kept.savedEdits - (kept.edits.length - this.edits.length);
    this.unsaved = stale ? this.edits.length > this.savedEdits : kept.unsaved;
    this.replay();
  }

  replay() {
    const frameOf = (row) => JSON.stringify([row.video, this.find(row)?.number ?? row.time_s]);
    const changes = this.edits.filter((edit) => !("rejected_s" in edit));
    const latest = new Map(changes.map((edit) => [frameOf(edit), edit]));
    const rows = [...this.start.filter((row) => !latest.has(frameOf(row))), ...latest.values()];
    const order = new Intl.Collator("en", { numeric: true });
    this.rows = rows.filter((row) => row.box);
    this.rows.sort((a, b) => order.compare(a.video, b.video) || a.time_s - b.time_s);
  }

  commit(unsaved) {
    this.unsaved = unsaved;
    this.savedEdits = unsaved ? Math.min(this.savedEdits, this.edits.length) : this.edits.length;
    const { startId, edits, savedEdits } = this;
    keep(this.key, { startId, edits, savedEdits, unsaved });
    this.replay();
  }

  // A new label takes the split of its nearest neighbour, so that no stretch of footage is on both sides.
  put(reel, number, box) {
    const away = (row) => Math.abs(this.find(row).number - number);
    const [nearest] = this.rows.filter((row) => this.find(row)?.reel === reel).sort((a, b) => away(a) - away(b));
    this.edits.push({ ...reel.placeOf(number), box, split: nearest?.split ?? "" });
    this.commit(true);
  }

  remove(row) {
    this.edits.push({ ...row, box: null });
    this.commit(true);
  }

  reject(reel, number, release_s) {
    this.edits.push({ ...reel.placeOf(number), box: null, rejected_s: release_s });
    this.commit(this.unsaved);
  }

  undo() {
    const edit = this.edits.pop();
    if (edit) this.commit(true);
    return edit;
  }

  save() {
    const columns = this.rows.some((row) => row.split) ? 7 : 6;
    const lines = this.rows.map(({ video, time_s, box: [x1, y1, x2, y2], split }) => [
      csvPath(video),
      time_s,
      ...[x1, y1, x2 - x1, y2 - y1].map((value) => rounded(value, 3)),
      split,
    ]);
    const header = ["video", "time_s", "x", "y", "w", "h", "split"];
    saveCsv("labels.csv", [header, ...lines].map((line) => line.slice(0, columns)));
    this.commit(false);
  }
}
