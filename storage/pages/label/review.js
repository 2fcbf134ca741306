// The passes that FindPasses found, one at a time. None is a label until a key or a click makes it one.

const SAME_PASS_S = 1; // a label answers the found pass whose frame is nearest, if it is this near

// Where the catcher could not be followed back, the user picks them.
const labelTime = ({ time_s, release_s }) => time_s ?? Math.max(release_s - LEAD_S, 0);
const frameOfProposal = (each) => each.reel.numberNear(labelTime(each), each.time_s === null ? SNAP_S : 0);

function pending() {
  const answered = new Set();
  const byVideo = Map.groupBy(proposals, (each) => each.reel.name);
  for (const row of book.rows) {
    const away_s = (each) => Math.abs(labelTime(each) - row.time_s);
    const near = (byVideo.get(row.video) ?? []).filter((each) => away_s(each) <= SAME_PASS_S);
    answered.add(near.sort((a, b) => away_s(a) - away_s(b))[0]);
  }
  for (const { video, rejected_s } of book.edits) {
    answered.add(byVideo.get(video)?.find((each) => each.release_s === rejected_s));
  }
  return proposals.filter((each) => each.reel.url && !answered.has(each));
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
  pass.seen = false;
  drawFrame();
}

// Goes on with the passes after this one, and then with any that were skipped.
function reviewNext() {
  const later = (each) => proposals.indexOf(each) > proposals.indexOf(pass.proposal);
  const left = pending().filter((each) => each !== pass.proposal);
  review([...left.filter(later), ...left]);
  drawLabels();
}

// An answer counts only once the frame has been on screen, so that a held key confirms nothing unseen.
function accept(box) {
  if (!pass?.seen || !box) return;
  book.put(player.reel, frameOfProposal(pass.proposal), box);
  reviewNext();
}

function reject() {
  if (!pass?.seen) return;
  book.reject(player.reel, frameOfProposal(pass.proposal), pass.proposal.release_s);
  reviewNext();
}

const confirmFound = () => accept(pass?.proposal?.boxes[0]);
