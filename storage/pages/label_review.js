// The passes that FindPasses found, one at a time. None is a label until a key or a click makes it one.

const SAME_PASS_S = 1; // a label this near to 2 s before the release answers it

function isAnswered({ reel, release_s }) {
  const near = (row) => row.video === reel.name && Math.abs(release_s - LEAD_S - row.time_s) <= SAME_PASS_S;
  const rejected = book.edits.some((edit) => edit.video === reel.name && edit.rejected_s === release_s);
  return rejected || book.rows.some(near);
}

const pending = () => proposals.filter((each) => each.reel.url && !isAnswered(each));

// The frame to label. Where the catcher could not be followed back, the user picks them.
function frameOfProposal({ reel, time_s, release_s }) {
  return time_s === null ? reel.numberNear(release_s - LEAD_S, SNAP_S) : reel.numberAt(time_s);
}

// What the digits choose, from left to right.
function numbered() {
  const { proposal } = pass ?? {};
  if (!proposal) return [];
  const boxes = proposal.reel.boxes.get(frameOfProposal(proposal)) ?? [];
  return boxes.toSorted((a, b) => a[0] + a[2] - b[0] - b[2]).slice(0, 9);
}

function review([proposal] = pending()) {
  if (!proposal) return leavePass();
  const { reel, release_s } = proposal;
  openReel(reel, frameOfProposal(proposal), { number: reel.numberAt(release_s), proposal });
  togglePlay();
}

// Goes on with the passes after this one, and then with any that were skipped.
function reviewNext() {
  const later = (each) => proposals.indexOf(each) > proposals.indexOf(pass.proposal);
  const left = pending().filter((each) => each !== pass.proposal);
  review([...left.filter(later), ...left]);
  drawLabels();
}

function accept(box) {
  if (!pass?.proposal || !box) return;
  book.put(player.reel, frameOfProposal(pass.proposal), box);
  reviewNext();
}

function reject() {
  if (!pass?.proposal) return;
  book.reject(player.reel, frameOfProposal(pass.proposal), pass.proposal.release_s);
  reviewNext();
}

const confirmFound = () => accept(pass?.proposal?.boxes[0]);
