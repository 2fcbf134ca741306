// Draws the page from the state in label_main.js.

function clock(time_s) {
  const hundredths = Math.round(time_s * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

const onProposal = () => Boolean(pass?.proposal) && player.settled && player.number === frameOfProposal(pass.proposal);

function instruction() {
  const { reel } = player;
  if (player.failed) return "This file cannot be shown. If it has moved, run egopass label again.";
  if (!reel.pictures && !reel.url) return "A copy that browsers can play is being made. Reload when it is done.";
  if (!picking()) return "Play the video, and press Enter as the ball leaves the wearer's hands.";
  if (player.playing) return "Watch who gets the ball.";
  if (pen.corner) return "Now click the opposite corner.";
  if (pen.byCorners) return "No box there. Click a corner of the receiver, then the opposite one.";
  if (onProposal() && pass.proposal.boxes.length) return "Y if the dashed box is the receiver. Else their number.";
  if (reel.boxes.has(player.number)) return "Click the receiver, or drag a box if theirs is missing or poor.";
  return "Drag a box around the receiver, from head to feet.";
}

function step() {
  if (!picking()) return "Find a pass";
  if (pass?.number === undefined) return "Receiver";
  const { times_s } = player.reel;
  const lead_s = times_s[pass.number] - times_s[player.number];
  return `${Math.abs(lead_s).toFixed(1)} s ${lead_s < 0 ? "after" : "before"} the pass`;
}

function drawFrame() {
  const { reel, number } = player;
  const size = reel.sizeOf(number);
  const [label, draft] = [labelHere(), sheet() && pen.draft];
  const shapes = pen.offered.map((box) => placed("box", box, size));
  if (onProposal()) {
    pass.seen = true;
    numbered().forEach((box, index) => {
      shapes.push(placed(box === pass.proposal.boxes[0] ? "box proposed" : "box", box, size));
      shapes.at(-1).append(element("span", "digit", index + 1));
    });
  }
  if (label && player.settled) shapes.push(placed("box label", label.box, size));
  if (draft) shapes.push(placed("box draft", draft, size));
  else if (sheet() && pen.point) {
    const [x, y] = pen.point;
    shapes.push(placed("guide", [x, 0, x, size[1]], size), placed("guide", [0, y, size[0], y], size));
  }
  shapeStage(size);
  $("shapes").replaceChildren(...shapes);
  $("stage").ariaBusy = !player.settled && !player.playing;
  document.body.classList.toggle("picking", picking());
  document.body.classList.toggle("pictures", Boolean(reel.pictures));
  // Rewriting the same words would make a screen reader repeat them, and a button lose its click.
  const say = (id, text) => $(id).textContent === text || ($(id).textContent = text);
  say("step", step());
  say("instruction", instruction());
  say("play", player.playing ? "Pause" : pass?.number === undefined ? "Play" : "Replay");
  say("mark", pass ? "Cancel" : "Mark pass");
  const position = (each) => (reel.pictures ? each + 1 : clock(reel.times_s[each]));
  say("time", `${position(number)} / ${position(reel.last)}`);
  $("review").hidden = Boolean(pass?.proposal);
  for (const id of ["confirm", "reject", "skip"]) $(id).hidden = !pass?.proposal;
  $("confirm").disabled = !pass?.seen || !pass.proposal.boxes.length;
  $("reject").disabled = !pass?.seen;
  $("mark").classList.toggle("primary", !pass);
  $("seek").max = reel.times_s[reel.last];
  $("seek").value = reel.times_s[number];
}

function listItem(row) {
  const open = element("button", "open", element("span", "name", row.video));
  if (row.split) open.append(element("span", "tag", row.split));
  if (row.time_s !== null) open.append(element("span", "when", clock(row.time_s)));
  open.disabled = !find(row);
  open.title = open.disabled ? `${row.video} is not in this footage. Its row is saved as it was.` : row.video;
  open.onclick = () => revisit(row);
  const remove = element("button", "remove", "×");
  remove.title = remove.ariaLabel = "Delete";
  remove.onclick = () => erase(row);
  return element("li", row === book.edits.at(-1) ? "newest" : "", open, remove);
}

function drawLabels() {
  const { reel } = player;
  const here = book.rows.map(find).filter((found) => found?.reel === reel);
  const shares = here.map(({ number }) => reel.times_s[number] / (reel.times_s[reel.last] || 1));
  const ticks = shares.map((share) => placed("tick", [share, 0, share, 1], [1, 1]));
  $("reel").selectedIndex = reels.indexOf(reel);
  $("ticks").replaceChildren(...ticks);
  $("labels").replaceChildren(...book.rows.map(listItem));
  const newest = $("labels").querySelector(".newest");
  if (newest) $("labels").scrollTop = newest.offsetTop - $("labels").clientHeight / 2;
  $("count").textContent = `${book.rows.length} label${book.rows.length === 1 ? "" : "s"}`;
  const left = pending().length;
  $("found").hidden = !left;
  $("pending").textContent = `${left} found pass${left === 1 ? "" : "es"} to check`;
  $("unsaved").hidden = !book.unsaved;
  $("empty").hidden = book.rows.length > 0;
  $("save").disabled = !book.rows.length;
  $("undo").disabled = !book.edits.length;
  drawFrame();
}
