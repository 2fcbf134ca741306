// The passes that FindPasses found, one at a time. None is a label until a key or a click makes it one.

const SAME_PASS_S = 0.99; // nobody passes twice within a second

// A label from another tool does not know its pass.
const releaseOf = (row) => row.release_s ?? row.time_s + data.lead_s;

// Of these rows or found passes, the one that is the same pass as `other`.
function samePass(candidates, other) {
  const away_s = (each) => Math.abs(releaseOf(each) - releaseOf(other));
  const near = candidates.filter((each) => each.video === other.video && away_s(each) < SAME_PASS_S);
  return near.sort((a, b) => away_s(a) - away_s(b))[0];
}

// The label or the rejection of each found pass that has one.
function answers() {
  const byVideo = Map.groupBy(proposals, (each) => each.video);
  const proposalOf = (row) => {
    const here = byVideo.get(row.video) ?? [];
    return (row.release_s === null && here.find((each) => each.time_s === row.time_s)) || samePass(here, row);
  };
  return new Map(book.rows.map((row) => [proposalOf(row), row]));
}

function pending() {
  const answered = answers();
  return proposals.filter((each) => !answered.has(each));
}

// Where the catcher could not be followed back, the user picks them.
function frameOfProposal({ reel, time_s, release_s }) {
  return time_s === null ? reel.numberNear(release_s - data.lead_s) : reel.numberAt(time_s);
}

function onProposal() {
  return Boolean(pass?.proposal) && player.settled && player.number === frameOfProposal(pass.proposal);
}

// The model's receiver, while it is on screen.
const proposedBox = () => (onProposal() && !pen.busy ? pass.proposal.boxes[0] : undefined);

function review([proposal] = pending()) {
  if (!proposal) return leavePass();
  const { reel, release_s } = proposal;
  openReel(reel, frameOfProposal(proposal), { release_s, resumeAt: reel.numberAt(release_s), proposal });
  togglePlay();
  pass.seen = false;
  drawFrame();
}

// Goes on with the passes after this one, and then with any that were skipped.
function reviewNext() {
  const index = proposals.indexOf(pass.proposal);
  const left = pending().filter((each) => each !== pass.proposal);
  review([...left.filter((each) => proposals.indexOf(each) > index), ...left]);
}

// It counts only once the pass has been on screen.
function reject() {
  if (!pass?.seen) return;
  const { reel, release_s } = pass.proposal;
  const row = { ...reel.placeOf(frameOfProposal(pass.proposal)), release_s, box: null };
  book.put(row, rowOfPass());
  reviewNext();
  drawLabels(`Rejected the pass at ${nameOf(row)}.`, row);
}
