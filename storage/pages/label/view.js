// Draws the page from the state in main.js.

function clock(time_s) {
  const hundredths = Math.round(time_s * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

const nameOf = (row) => (row.time_s === null ? row.video : clock(row.time_s));

let openRow; // the label or the rejection of the open pass
let items = new Map(); // the list's item for each row

function instruction() {
  const { reel } = player;
  if (player.failed) return "This file is damaged, or has moved. If it has moved, run egopass label again.";
  if (!reel.pictures && !reel.url) return "A copy that browsers can play is being made. Reload when it is done.";
  if (!picking()) return "Play the video, and press Enter as the ball leaves the wearer's hands.";
  if (player.playing) return "Watch who gets the ball.";
  if (afterPass()) return "A label lies before its pass. Step back, or press Enter to mark a new pass.";
  if (pen.byKeys) return `Move to ${pen.corner ? "the opposite" : "a"} corner with the arrows, and press Enter.`;
  if (pen.corner) return "That is one corner. Click the opposite one, or press Esc.";
  if (openRow?.box) return "This pass has a label. Another box replaces it.";
  if (proposedBox()) return "Y if the dashed box is the receiver. Else their number.";
  if (reel.boxesAt(player.number).length) return "Click the receiver or type their number, or drag a better box.";
  return "Drag a box around the receiver, from head to feet.";
}

function step() {
  const { reel, number } = player;
  if (reel.pictures) return reel.pictures[number].name;
  if (!pass) return "Find a pass";
  if (pass.guessed) return "Receiver";
  const lead_s = pass.release_s - reel.times_s[number];
  const what = pass.proposal?.near_miss ? "a possible pass" : "the pass";
  return `${Math.abs(lead_s).toFixed(1)} s ${lead_s < 0 ? "after" : "before"} ${what}`;
}

function shapes(size) {
  const [label, draft, proposed] = [labelHere(), pen.draft, proposedBox()];
  const made = pen.offered.map((box) => placed(box === proposed ? "box proposed" : "box", box, size));
  numbered().forEach(([x1, y1, x2], index) => {
    const digit = element("span", "digit", index + 1);
    digit.style.setProperty("--x", (x1 + x2) / 2 / size[0]);
    digit.style.setProperty("--y", y1 / size[1]);
    made.push(digit);
  });
  if (label) made.push(placed("box label", label.box, size));
  if (pen.corner) made.push(placed("dot", [...pen.corner, ...pen.corner], [1, 1]));
  if (draft) made.push(placed("box draft", draft, size));
  else if (sheet() && pen.spot) {
    const [x, y] = pen.spot;
    made.push(placed("guide", [x, 0, x, 1], [1, 1]), placed("guide", [0, y, 1, y], [1, 1]));
  }
  return made;
}

function drawFrame() {
  const { reel, number } = player;
  if (onProposal()) pass.seen = true;
  shapeStage(reel.sizeOf(number));
  $("shapes").replaceChildren(...shapes(reel.sizeOf(number)));
  $("stage").ariaBusy = !player.settled && !player.playing;
  document.body.classList.toggle("picking", picking());
  document.body.classList.toggle("pictures", Boolean(reel.pictures));
  say("step", step());
  say("instruction", instruction());
  say("play", player.playing ? "Pause" : pass ? "Replay" : "Play");
  say("mark", pass ? "Cancel" : "Mark pass");
  const position = (each) => (reel.pictures ? each + 1 : clock(reel.times_s[each]));
  say("time", `${position(number)} / ${position(reel.last)}`);
  $("review").hidden = $("unsure").hidden = Boolean(pass?.proposal);
  for (const id of ["confirm", "reject", "skip"]) $(id).hidden = !pass?.proposal;
  $("confirm").disabled = !proposedBox();
  $("reject").disabled = !pass?.seen;
  $("mark").classList.toggle("primary", !pass);
  $("seek").max = reel.times_s[reel.last];
  $("seek").value = reel.times_s[number];
  const [marked, open] = [$("labels").querySelector("[aria-current]"), items.get(openRow ?? labelHere())];
  if (marked === (open ?? null)) return;
  marked?.removeAttribute("aria-current");
  open?.setAttribute("aria-current", "true");
  reveal(open);
}

// Scrolls the list alone, and only if the item is wholly out of sight: a click must not move it.
function reveal(item) {
  const { scrollTop, clientHeight } = $("labels");
  const gone = item && (item.offsetTop + item.offsetHeight <= scrollTop || item.offsetTop >= scrollTop + clientHeight);
  if (gone) $("labels").scrollTop = item.offsetTop - (clientHeight - item.offsetHeight) / 2;
}

function drawReel() {
  const { reel } = player;
  const here = book.labels.map(find).filter((found) => found?.reel === reel);
  const shares = here.map(({ number }) => reel.times_s[number] / (reel.times_s[reel.last] || 1));
  $("ticks").replaceChildren(...shares.map((share) => placed("tick", [share, 0, share, 1], [1, 1])));
  $("reel").selectedIndex = reels.indexOf(reel);
  openRow = rowOfPass();
  drawFrame();
}

function listItem(row) {
  const open = element("button", "open", element("span", "name", row.video));
  if (!row.box || row.split) open.append(element("span", "tag", row.box ? row.split : "no pass"));
  if (row.time_s !== null) open.append(element("span", "when", clock(row.time_s)));
  open.disabled = !find(row);
  open.title = open.disabled ? `${row.video} is not in this footage. Its row is saved as it was.` : row.video;
  open.onclick = () => {
    open.blur(); // so that Space replays the pass
    revisit(row);
  };
  const remove = element("button", "remove", "×");
  remove.title = remove.ariaLabel = row.box ? "Delete" : "Ask again";
  remove.onclick = () => erase(row);
  return element("li", row.box ? "" : "rejected", open, remove);
}

// After each change to the book. `added` is a row to bring into sight.
function drawLabels(note, added) {
  const { scrollTop } = $("labels");
  items = new Map(book.rows.map((row) => [row, listItem(row)]));
  $("labels").replaceChildren(...items.values());
  openRow = rowOfPass();
  items.get(openRow ?? labelHere())?.setAttribute("aria-current", "true");
  $("labels").scrollTop = scrollTop;
  if (added) reveal(items.get(added.box ? book.labelAt(added) : samePass(book.rows, added)));

  const left = pending();
  const unsure = left.filter((each) => each.near_miss).length;
  $("found").hidden = !proposals.length;
  $("review").disabled = !left.length;
  say("pending", `${counted(left.length - unsure, "found pass", "found passes")} to check`);
  say("unsure", unsure ? `then ${unsure} less sure` : "");
  say("note", note);
  say("count", counted(book.labels.length, "label"));
  const lacking = data.file ? `that ${data.file} lacks` : "of its own";
  say("kept", book.onlyHere ? `This browser keeps ${counted(book.onlyHere, "label")} ${lacking}.` : "");
  $("unsaved").hidden = !book.unsaved;
  $("empty").hidden = book.rows.length > 0;
  $("save").disabled = !book.labels.length;
  $("undo").disabled = !book.done.length;
  $("redo").disabled = !book.undone.length;
  drawReel();
}
