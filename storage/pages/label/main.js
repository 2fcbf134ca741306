// What the keys and the buttons do.

const LEAD_S = 2; // the labelled frame lies this long before the pass
const SNAP_S = 0.53; // reaches a sample wherever there is about one a second
const REPLAY_AFTER_S = 1.5;

const data = JSON.parse($("data").textContent);
const reels = data.reels.map((each) => new Reel(each));
const find = rowFinder(reels);
const proposals = reels.flatMap((reel) => reel.passes.map((each) => ({ ...each, reel })));
const book = new Book(data, find);
const player = new Player($("video"), $("still"), $("picture"), drawFrame);
const pen = new Pen($("stage"), sheet, drawFrame, label);
// While a receiver is being picked: the frame of the pass, if one was marked, whether it was playing,
// and the found pass that is being checked.
let pass = null;

function picking() {
  return Boolean(pass || player.reel.pictures);
}

function sheet() {
  const { reel, number } = player;
  return picking() && player.settled ? { size: reel.sizeOf(number), boxes: reel.boxes.get(number) } : null;
}

function labelHere() {
  if (!player.settled) return undefined;
  return book.rows.find((row) => find(row)?.reel === player.reel && find(row).number === player.number);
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
  drawLabels();
}

function hop(seconds) {
  const { reel, number } = player;
  const time_s = reel.times_s[number] + seconds;
  const target = pass ? reel.numberNear(time_s, SNAP_S) : reel.numberAt(time_s);
  go(target === number ? number + Math.sign(seconds) : target);
}

function stepFrames(count) {
  player.stop();
  go(player.number + count);
}

function togglePlay() {
  const { reel, number } = player;
  pen.reset();
  if (player.playing) player.stop();
  else if (pass?.number !== undefined) {
    player.play(reel.numberAt(reel.times_s[pass.number] + REPLAY_AFTER_S), number);
  } else {
    pass = null;
    player.play();
  }
  drawFrame();
}

function markPass() {
  const { reel, number, playing } = player;
  if (picking() || !reel.url || player.failed) return;
  pass = { number, playing };
  go(reel.numberNear(reel.times_s[number] - LEAD_S, SNAP_S));
}

// Goes on from where the pass was marked.
function leavePass() {
  const { number = player.number, playing } = pass ?? {};
  pass = null;
  go(number);
  if (playing) player.play();
}

function label(box) {
  book.put(player.reel, player.number, box);
  if (player.reel.pictures) go(player.number + 1);
  else if (pass.proposal) reviewNext();
  else leavePass();
  drawLabels();
}

// Shows the row's frame, ready for another box.
function revisit(row) {
  const found = find(row);
  if (found) openReel(found.reel, found.number, found.reel.pictures ? null : {});
}

function erase(row) {
  if (row) book.remove(row);
  drawLabels();
}

function undo() {
  const edit = book.undo();
  const answered = pending().filter((each) => each.reel.name === edit?.video);
  const again = answered.filter((each) => frameOfProposal(each) === find(edit).number);
  if (again.length) review(again);
  else if (edit) revisit(edit);
  drawLabels();
}

function save() {
  if (book.rows.length) book.save();
  drawLabels();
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

const KEYS = {
  " ": togglePlay,
  enter: markPass,
  escape: () => (pen.byCorners ? go(player.number) : pass && leavePass()),
  arrowleft: (event) => hop(event.shiftKey ? -10 : -1),
  arrowright: (event) => hop(event.shiftKey ? 10 : 1),
  ",": () => stepFrames(-1),
  ".": () => stepFrames(1),
  arrowup: () => changeSpeed(1),
  arrowdown: () => changeSpeed(-1),
  p: () => changeReel(-1),
  n: () => changeReel(1),
  c: () => (pass?.proposal ? reviewNext() : review()),
  y: confirmFound,
  x: reject,
  ...Object.fromEntries(Array.from("123456789", (digit) => [digit, () => accept(numbered()[digit - 1])])),
  z: undo,
  s: save,
  delete: () => erase(labelHere()),
  backspace: () => erase(labelHere()),
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const browsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z" && key !== "s");
  const pressesButton = event.target.matches("button") && (key === " " || key === "enter");
  if (!Object.hasOwn(KEYS, key) || browsers || pressesButton || event.target.matches("select")) return;
  event.preventDefault();
  if (!(event.repeat && pass?.proposal)) KEYS[key](event);
});
// A control that kept the focus after a click would swallow the keys.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("change", (event) => event.target.blur());
addEventListener("storage", (event) => {
  if (event.key !== book.key) return;
  book.load(); // another tab has edited it
  drawLabels();
});
addEventListener("pagehide", () => keep(`${data.key}-place`, player.reel.placeOf(pass?.number ?? player.number)));

$("play").onclick = togglePlay;
$("mark").onclick = () => (pass ? leavePass() : markPass());
$("back").onclick = () => hop(-1);
$("forward").onclick = () => hop(1);
$("review").onclick = () => review();
$("confirm").onclick = confirmFound;
$("reject").onclick = reject;
$("skip").onclick = reviewNext;
$("undo").onclick = undo;
$("save").onclick = save;
$("speed").onchange = () => changeSpeed(0);
$("seek").oninput = () => go(player.reel.numberAt(Number($("seek").value)));
$("reel").onchange = () => openReel(reels[$("reel").selectedIndex], 0);
$("reel").append(...reels.map((reel) => new Option(reel.name === "." ? "Pictures" : reel.name)));

const left = find(recall(`${data.key}-place`) ?? {});
changeSpeed(0);
openReel(left?.reel ?? reels.find((reel) => reel.url || reel.pictures) ?? reels[0], left?.number ?? 0);
