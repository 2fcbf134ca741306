// The labels: the rows of the starting file, with every edit that this browser has seen laid on top.
// An entry of the store is an edit {removed, added}, or {undoes: id}, {redoes: id} or {saved: true}.
// A row with no box rejects a found pass. It is listed, but no file holds it.

const boxCells = ([x1, y1, x2, y2]) => [x1, y1, x2 - x1, y2 - y1].map((value) => rounded(value, 3));
const passKey = (row) => JSON.stringify([row.video, "pass", row.release_s?.toFixed(2)]);
const naturally = new Intl.Collator("en", { numeric: true }).compare;

class Book {
  constructor(start, find, store) {
    Object.assign(this, { start, find, store });
    const withRelease = start.filter((row) => row.release_s !== null);
    this.startAt = new Map([
      ...start.map((row) => [this.frameKey(row), row]),
      ...withRelease.map((row) => [passKey(row), row]),
    ]);
    this.startVersions = new Map(start.map((row) => [row, this.version(row)]));
    this.replay();
  }

  frameKey(row) {
    return row.box ? JSON.stringify([row.video, this.find(row)?.number ?? row.time_s]) : passKey(row);
  }

  // The same for a row and for its copy in any download.
  version(row) {
    return [this.frameKey(row), row.box && boxCells(row.box), passKey(row), row.labelled_by].join();
  }

  // The starting file's row for the same frame or the same pass.
  inFile(row) {
    return row.box ? (this.startAt.get(this.frameKey(row)) ?? this.startAt.get(passKey(row))) : undefined;
  }

  replay() {
    this.held = new Map(); // the rows that edits have made, by frame
    this.seen = new Set(); // every version of a row that an edit has made or removed
    Object.assign(this, { saved: new Set(), unsaved: false, done: [], undone: [] });
    for (const entry of this.store.read()) {
      const [last, next] = [this.done.at(-1), this.undone.at(-1)];
      if (entry.saved) Object.assign(this, { saved: new Set(this.held.values()), unsaved: false });
      else if (entry.added) {
        this.apply(entry.removed, entry.added);
        this.done.push(entry);
        this.undone = [];
      } else if (last && entry.undoes === last.id) {
        this.apply(last.added, last.removed);
        this.undone.push(this.done.pop());
      } else if (next && entry.redoes === next.id) {
        this.apply(next.removed, next.added);
        this.done.push(this.undone.pop());
      }
    }
    // For a row that an edit has touched, the log is newer than any download. But only a file can change
    // the columns that the page does not edit.
    const untouched = this.start.filter((row) => !this.seen.has(this.startVersions.get(row)));
    const edited = [...this.held.values()].map((row) => {
      const { split, extra } = this.inFile(row) ?? row;
      return { ...row, split, extra };
    });
    this.rows = [...untouched, ...edited].sort((a, b) => naturally(a.video, b.video) || a.time_s - b.time_s);
    this.labels = this.rows.filter((row) => row.box);
    this.byFrame = new Map(this.labels.map((row) => [this.frameKey(row), row]));
    const inStart = new Set(this.startVersions.values());
    this.onlyHere = edited.filter((row) => row.box && !inStart.has(this.version(row))).length;
    this.unsaved &&= this.onlyHere > 0 || this.labels.length !== this.start.length;
  }

  apply(removed, added) {
    for (const row of removed) this.held.delete(this.frameKey(row));
    for (const row of added) this.held.set(this.frameKey(row), row);
    for (const row of [...removed, ...added]) {
      this.seen.add(this.version(row));
      if (row.box) this.unsaved = true;
    }
  }

  add(entry, id) {
    this.store.add(entry, id);
    this.replay();
  }

  // The file can hold one of our labels in a form that this browser has never seen. If ours was saved, that
  // is a correction made elsewhere, and wins. Either way the choice is an edit, which can be undone.
  reconcile() {
    const edit = { removed: [], added: [] };
    for (const ours of this.held.values()) {
      const theirs = this.inFile(ours);
      if (!theirs || this.seen.has(this.version(theirs))) continue;
      edit.removed.push(this.saved.has(ours) ? ours : theirs);
      edit.added.push(this.saved.has(ours) ? theirs : ours);
    }
    if (edit.added.length) this.add(edit);
    return edit.added.length;
  }

  labelAt(place) {
    return this.byFrame.get(this.frameKey({ ...place, box: true }));
  }

  // It takes the place of `old` and of any label on its frame, which it returns.
  // A new label takes the split of its nearest neighbour, so that no stretch of footage is on both sides.
  put(row, old, id) {
    const removed = [...new Set([old, row.box && this.labelAt(row)])].filter(Boolean);
    const { reel, number } = this.find(row) ?? {};
    const away = (each) => Math.abs(this.find(each).number - number);
    const neighbours = this.labels.filter((each) => reel && this.find(each)?.reel === reel);
    const [nearest] = neighbours.sort((a, b) => away(a) - away(b));
    const replaced = removed.find((each) => each.box);
    const kept = { split: (replaced ?? nearest)?.split ?? "", extra: replaced?.extra ?? [] };
    this.add({ removed, added: [{ release_s: null, labelled_by: "", ...kept, ...row }] }, id);
    return replaced;
  }

  remove(row, id) {
    this.add({ removed: row ? [row] : [], added: [] }, id);
  }

  undo() {
    const edit = this.done.at(-1);
    if (edit) this.add({ undoes: edit.id });
    return edit;
  }

  redo() {
    const edit = this.undone.at(-1);
    if (edit) this.add({ redoes: edit.id });
    return edit;
  }

  // Nothing is dropped here: a page cannot know whether its download arrived.
  save() {
    const used = (name) => this.labels.some((row) => row[name] || row[name] === 0);
    const ours = ["split", "release_s", "labelled_by"].filter(used);
    const theirs = [...new Set([...this.start, ...this.labels].flatMap((row) => row.extra.map(([name]) => name)))];
    const lines = this.labels.map((row) => [
      csvPath(row.video),
      row.time_s,
      ...boxCells(row.box),
      ...ours.map((name) => row[name]),
      ...theirs.map((name) => new Map(row.extra).get(name)),
    ]);
    saveCsv("labels.csv", [["video", "time_s", "x", "y", "w", "h", ...ours, ...theirs], ...lines]);
    this.add({ saved: true });
  }
}

// Version 0.1 kept one list of edits under the page's key. Each enters the store once, and the list is left alone.
function upgradeEdits(book, key) {
  for (const [index, { rejected_s, ...row }] of (recall(key)?.edits ?? []).entries()) {
    const id = `0.1-${index}-${row.time_s}-${row.box}`;
    if (book.store.has(id)) continue;
    const { passes = [] } = book.find(row)?.reel ?? {};
    const offered = (each) => each.time_s === row.time_s && each.boxes.map(String).includes(String(row.box));
    const found = passes.find(offered);
    if (rejected_s !== undefined) book.put({ ...row, release_s: rejected_s }, undefined, id);
    else if (!row.box) book.remove(book.labelAt(row), id);
    else book.put(found ? { ...row, release_s: found.release_s, labelled_by: "confirmed" } : row, undefined, id);
  }
}
