// Asks one participant about each frame, and saves their clicks.

const { key, questions } = JSON.parse($("data").textContent);
let participant, order, clicks;
let takenBack = null; // the last click, shown while its frame is asked again

// Frames in the order of their video would give each other away. A name always gets the same order.
function shuffled(items, name) {
  let state = [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 2147483647, 7) || 1;
  const drawn = items.map((item) => [(state = (state * 48271) % 2147483647), item]);
  return drawn.sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}

function begin(name) {
  participant = name;
  order = shuffled(questions, name);
  clicks = (name && recall(`${key}-clicks-${name}`)) || [];
  takenBack = null;
  keep(key, name);
  draw();
}

function draw() {
  const question = order[clicks.length];
  $("welcome").hidden = Boolean(participant);
  $("controls").hidden = !participant;
  $("quiz").hidden = !participant || !question;
  $("thanks").hidden = !participant || Boolean(question);
  $("back").disabled = $("save").disabled = !clicks.length;
  $("save").classList.toggle("primary", !question);
  $("progress").value = clicks.length;
  if (!question) return;
  shapeStage(question.size);
  $("picture").src = question.url;
  $("step").textContent = `${clicks.length + 1} of ${order.length}`;
  $("shapes").replaceChildren(...(takenBack ? [placed("dot", [...takenBack, ...takenBack], question.size)] : []));
}

function changed() {
  keep(`${key}-clicks-${participant}`, clicks);
  draw();
}

function back() {
  if (!clicks.length) return;
  takenBack = clicks.pop();
  changed();
}

$("stage").onclick = (event) => {
  // The second half of a double click would answer a frame that was never seen.
  if (event.detail > 1 || !$("picture").complete) return;
  clicks.push(pointAt(event, order[clicks.length].size).map((value) => rounded(value, 1)));
  takenBack = null;
  changed();
};
$("welcome").onsubmit = (event) => {
  event.preventDefault();
  begin($("participant").value.trim());
  event.target.reset();
};
$("save").onclick = () => {
  const answered = order.slice(0, clicks.length);
  const rows = answered.map(({ video, time_s }, index) => [csvPath(video), time_s, ...clicks[index], participant]);
  const name = `study-${participant.replace(/[^\p{L}\p{N}]+/gu, "_")}.csv`;
  saveCsv(name, [["video", "time_s", "x", "y", "participant"], ...rows]);
};
$("back").onclick = back;
$("leave").onclick = () => begin("");
addEventListener("keydown", (event) => event.key === "ArrowLeft" && !event.altKey && back());

begin(recall(key) ?? "");
