// Asks one participant about each frame, and saves their clicks.
// An entry of the store is {participant, question, xy}. The latest for a question is its answer.

const { key, questions } = JSON.parse($("data").textContent);
const store = new Store(key, refresh);
let participant = ""; // never remembered: the next person to open the page may be someone else
let order = []; // of the questions' numbers
let answers = new Map(); // by question
let position = 0; // in that order

// Frames in the order of their video would give each other away. A name always gets the same order.
function orderFor(name) {
  let state = [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 2147483647, 7) || 1;
  const drawn = questions.map((_, question) => [(state = (state * 48271) % 2147483647), question]);
  return drawn.sort((a, b) => a[0] - b[0]).map(([, question]) => question);
}

function answersOf(name) {
  const entries = store.read().filter((entry) => entry.participant === name);
  return new Map(entries.map(({ question, xy }) => [question, xy]));
}

// Version 0.1 kept a list of clicks for each name. Each enters the store once, and the list is left alone.
function upgradeClicks() {
  const prefix = `${key}-clicks-`;
  for (const name of keysUnder(prefix).map((each) => each.slice(prefix.length))) {
    const asked = orderFor(name);
    for (const [index, xy] of (recall(prefix + name) ?? []).entries()) {
      const id = `0.1-${name}-${index}-${xy}`;
      if (!store.has(id)) store.add({ participant: name, question: asked[index], xy }, id);
    }
  }
}

function begin(name) {
  [participant, order] = [name, orderFor(name)];
  goOn();
}

// To the first frame that has no answer.
function goOn() {
  answers = answersOf(participant);
  position = [...order, null].findIndex((question) => !answers.has(question));
  draw();
}

// Another tab may have answered the frame that this one is asking.
function refresh() {
  if (!answers.has(order[position])) return goOn();
  answers = answersOf(participant);
  draw();
}

function move(by) {
  if (participant && (by < 0 ? position > 0 : answers.has(order[position]))) position += by;
  draw();
}

function returningButton(name) {
  const button = element("button", "", `I am ${name} (${answersOf(name).size} of ${questions.length} done)`);
  return Object.assign(button, { type: "button", onclick: () => begin(name) });
}

function draw() {
  const [question, xy] = [questions[order[position]], answers.get(order[position])];
  const names = new Set(store.read().map((entry) => entry.participant));
  $("names").replaceChildren(...[...names].map(returningButton));
  $("returning").hidden = !names.size;
  $("welcome").hidden = Boolean(participant);
  $("controls").hidden = $("who").hidden = !participant;
  $("quiz").hidden = !participant || !question;
  $("thanks").hidden = !participant || Boolean(question);
  $("back").disabled = !position;
  $("forward").disabled = !xy;
  $("save").disabled = !answers.size;
  $("save").classList.toggle("primary", !question);
  $("progress").value = answers.size;
  say("name", participant);
  if (!participant || !question) return;
  shapeStage(question.size);
  if ($("picture").src !== question.url) $("picture").src = question.url;
  say("step", `${position + 1} of ${order.length}`);
  $("shapes").replaceChildren(...(xy ? [placed("dot", [...xy, ...xy], question.size)] : []));
}

$("stage").onclick = (event) => {
  if (!$("picture").complete) return;
  const question = order[position];
  store.add({ participant, question, xy: inPixels(spotOf(event), questions[question].size) });
  goOn();
};
$("welcome").onsubmit = (event) => {
  event.preventDefault();
  begin($("participant").value.trim());
  event.target.reset();
};
$("save").onclick = () => {
  const rows = [...answersOf(participant)].map(([question, xy]) => {
    const { video, time_s } = questions[question];
    return [csvPath(video), time_s, ...xy, participant];
  });
  const name = `study-${participant.replace(/[^\p{L}\p{N}]+/gu, "_")}.csv`;
  saveCsv(name, [["video", "time_s", "x", "y", "participant"], ...rows]);
};
$("back").onclick = () => move(-1);
$("forward").onclick = () => move(1);
$("leave").onclick = () => begin("");
addEventListener("keydown", ({ key, altKey }) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by && !altKey && participant) move(by);
});

upgradeClicks();
begin("");
