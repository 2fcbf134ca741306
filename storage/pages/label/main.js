// What the keys and the buttons do.

const REPLAY_AFTER_S = 1.5;

const data = JSON.parse($("data").textContent);
const reels = data.reels.map((each) => new Reel(each));
const find = rowFinder(reels);
const proposals = reels
  .filter((reel) => reel.url)
  .flatMap((reel) => reel.passes.map((each) => ({ ...each, reel, video: reel.name })))
  .sort((a, b) => a.near_miss - b.near_miss);
const book = new Book(data.rows, find, new Store(data.key, refresh));
const player = new Player($("video"), $("still"), $("picture"), drawFrame);
const pen = new Pen($("stage"), sheet, drawFrame, label);
// While a receiver is being picked: the pass's release_s, the frame to go on from and whether to play then,
// the found pass that is being checked, and whether the release is only guessed from a label's time.
let pass = null;

const picking = () => Boolean(pass || player.reel.pictures);
const afterPass = () => Boolean(pass) && player.reel.times_s[player.number] > pass.release_s;
const labelHere = () => (player.settled ? book.labelAt(player.reel.placeOf(player.number)) : undefined);

function sheet() {
  const { reel, number } = player;
  if (!picking() || !player.settled || afterPass()) return null;
  const found = onProposal() ? pass.proposal.boxes : [];
  return { size: reel.sizeOf(number), boxes: found.length ? found : reel.boxesAt(number) };
}

// What the digits choose, from left to right.
const numbered = () => pen.offered.toSorted((a, b) => a[0] + a[2] - b[0] - b[2]).slice(0, 9);

// The label or the rejection that the open pass already has.
function rowOfPass() {
  if (!pass) return undefined;
  return pass.proposal ? answers().get(pass.proposal) : samePass(book.rows, { ...pass, video: player.reel.name });
}

function go(number) {
  const resume = player.playing && !pass;
  pen.reset();
  player.show(number);
  if (resume) player.play();
}

function openReel(reel, number, newPass = null) {
  pass = newPass;
  pen.reset();
  player.open(reel, number);
  drawReel();
}

function hop(seconds) {
  const { reel, number } = player;
  const time_s = reel.times_s[number] + seconds;
  const target = pass ? reel.numberNear(time_s) : reel.numberAt(time_s);
  go(target === number ? number + Math.sign(seconds) : target);
}

function stepFrames(count) {
  player.stop();
  go(player.number + count);
}

function togglePlay() {
  pen.reset();
  if (player.playing) player.stop();
  else if (pass) player.play(player.reel.numberAt(pass.release_s + REPLAY_AFTER_S), player.number);
  else player.play();
  drawFrame();
}

function markPass() {
  const { reel, number, playing } = player;
  if ((picking() && !afterPass()) || !reel.url || player.failed) return;
  pass = { release_s: reel.times_s[number], resumeAt: number, playing };
  go(reel.numberNear(pass.release_s - data.lead_s));
  drawReel();
}

// Goes on from where the pass was marked.
function leavePass() {
  const { resumeAt = player.number, playing } = pass ?? {};
  pass = null;
  go(resumeAt);
  if (playing) player.play();
  drawReel();
}

function label(box, detected = true) {
  if (!box) return;
  const old = rowOfPass();
  const confirmed = detected && (onProposal() || labelHere()?.labelled_by);
  const row = {
    ...player.reel.placeOf(player.number),
    box,
    release_s: pass && !pass.guessed ? pass.release_s : null,
    labelled_by: confirmed ? "confirmed" : "",
  };
  const replaced = book.put(row, old);
  if (player.reel.pictures) go(player.number + 1);
  else if (pass.proposal) reviewNext();
  else leavePass();
  const note = replaced && `Replaced the label at ${nameOf(replaced)}. Z brings it back.`;
  drawLabels(note ?? `Labelled ${nameOf(row)}.`, row);
}

// Shows the row's frame, ready for another box. A rejected pass is asked again.
function revisit(row) {
  const found = find(row);
  if (!found) return;
  const proposal = !row.box && samePass(proposals, row);
  const itsPass = { release_s: releaseOf(row), guessed: row.release_s === null };
  if (proposal) review([proposal]);
  else openReel(found.reel, found.number, found.reel.pictures ? null : itsPass);
}

// The next row of the list, or the one before.
function stepRows(by) {
  const order = (row) => naturally(row.video, place.video) || find(row).number - player.number;
  const [place, open] = [player.reel.placeOf(player.number), rowOfPass()];
  const ahead = book.rows.filter((row) => find(row) && row !== open && Math.sign(order(row)) === by);
  if (ahead.length) revisit(ahead.at(by > 0 ? 0 : -1));
}

function erase(row) {
  if (!row) return;
  book.remove(row);
  drawLabels(`Deleted the ${row.box ? "label" : "rejection"} at ${nameOf(row)}. Z brings it back.`);
}

// Shows what an undo or a redo has changed.
function showEdit(verb, back, gone) {
  const row = back[0] ?? gone[0];
  const again = !back.length && row && samePass(pending(), row);
  if (again) review([again]);
  else if (row) revisit(row);
  drawLabels(row ? `${verb} the edit at ${nameOf(row)}.` : "");
}

function undo() {
  const edit = book.undo();
  if (edit) showEdit("Undid", edit.removed, edit.added);
}

function redo() {
  const edit = book.redo();
  if (edit) showEdit("Redid", edit.added, edit.removed);
}

function save() {
  if (!book.labels.length) return;
  book.save();
  drawLabels(`Started a download of ${counted(book.labels.length, "label")}.`);
}

function refresh() {
  book.replay();
  const count = book.reconcile();
  const note = `This browser and ${data.file} differed on ${counted(count, "label")}.`;
  drawLabels(count ? `${note} The newer stands; Z takes the other.` : "");
}

function changeSpeed(by) {
  const menu = $("speed");
  menu.selectedIndex = clamp(menu.selectedIndex + by, 0, menu.length - 1);
  player.setSpeed(Number(menu.value));
}

function changeReel(by) {
  const reel = reels[reels.indexOf(player.reel) + by];
  if (reel) openReel(reel, 0);
}

function arrow(across, down) {
  return ({ shiftKey }) => {
    const size = shiftKey ? 10 : 1;
    if (pen.byKeys) pen.move(across * size, down * size);
    else if (across) hop(across * size);
    else changeSpeed(-down);
  };
}

// Only these go on while they are held down.
const MOVING_KEYS = {
  arrowleft: arrow(-1, 0),
  arrowright: arrow(1, 0),
  arrowup: arrow(0, -1),
  arrowdown: arrow(0, 1),
  ",": () => stepFrames(-1),
  ".": () => stepFrames(1),
};
const KEYS = {
  ...MOVING_KEYS,
  " ": togglePlay,
  enter: () => (pen.byKeys ? pen.place() : markPass()),
  escape: () => (pen.busy ? pen.reset() : pass && leavePass()),
  b: () => pen.startKeys(),
  p: () => changeReel(-1),
  n: () => changeReel(1),
  k: () => stepRows(-1),
  j: () => stepRows(1),
  c: () => (pass?.proposal ? reviewNext() : review()),
  y: () => label(proposedBox()),
  x: reject,
  ...Object.fromEntries(Array.from("123456789", (digit) => [digit, () => label(numbered()[digit - 1])])),
  z: ({ shiftKey }) => (shiftKey ? redo() : undo()),
  s: save,
  delete: () => erase(labelHere()),
  backspace: () => erase(labelHere()),
};
const CONTROL_KEYS = { z: KEYS.z, y: redo, s: save };

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const keys = event.ctrlKey || event.metaKey ? CONTROL_KEYS : KEYS;
  if (event.altKey || !Object.hasOwn(keys, key)) return;
  const pressesButton = event.target.matches("button") && !pen.byKeys && (key === " " || key === "enter");
  if (pressesButton && !event.repeat) return;
  event.preventDefault();
  if (!event.repeat || Object.hasOwn(MOVING_KEYS, key)) keys[key](event);
  drawFrame();
});
addEventListener("pagehide", () => {
  keep(`${data.key}-place`, player.reel.placeOf(pass?.resumeAt ?? player.number));
});

$("play").onclick = togglePlay;
$("mark").onclick = () => (pass ? leavePass() : markPass());
$("back").onclick = () => hop(-1);
$("forward").onclick = () => hop(1);
$("review").onclick = () => review();
$("confirm").onclick = KEYS.y;
$("reject").onclick = reject;
$("skip").onclick = reviewNext;
$("undo").onclick = undo;
$("redo").onclick = redo;
$("save").onclick = save;
$("speed").onchange = () => changeSpeed(0);
$("seek").oninput = () => {
  const [number, left] = [player.reel.numberAt(Number($("seek").value)), pass];
  pass = null; // or a box far away would replace the open pass's label
  go(number);
  if (left) drawReel();
};
$("reel").onchange = () => openReel(reels[$("reel").selectedIndex], 0);
$("reel").append(...reels.map((reel) => new Option(reel.name === "." ? "Pictures" : reel.name)));

upgradeEdits(book, data.key);
const left = find(recall(`${data.key}-place`) ?? {});
changeSpeed(0);
openReel(left?.reel ?? reels.find((reel) => reel.url || reel.pictures) ?? reels[0], left?.number ?? 0);
refresh();
