// Elements, and places on a frame. Text only ever goes in as text.

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (value, digits) => Number(value.toFixed(digits));
const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The frame is stretched over the stage, so its pixels are ours whatever size the browser gives it.
function shapeStage([width, height]) {
  $("stage").style.setProperty("--aspect", width / height);
}

// From 0 to 1, across and down the frame.
function spotOf(event) {
  const { left, top, width, height } = $("stage").getBoundingClientRect();
  return [clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)];
}

const inPixels = (spot, size) => spot.map((share, axis) => rounded(share * size[axis], 1));

function placed(className, [x1, y1, x2, y2], [width, height]) {
  const made = element("div", className);
  const percent = (share) => `${100 * share}%`;
  Object.assign(made.style, {
    left: percent(x1 / width),
    top: percent(y1 / height),
    width: percent((x2 - x1) / width),
    height: percent((y2 - y1) / height),
  });
  return made;
}

// Rewriting the same words would make a screen reader repeat them, and a button lose its click.
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function beforeAnyClick(event) {
  // The second half of a double click would hit whatever has taken the place of the first's target.
  if (event.detail > 1 && !event.target.closest(".repeats")) event.stopPropagation();
  // A button that kept the focus would swallow Space and Enter.
  if (event.detail) event.target.closest("button")?.blur();
}

addEventListener("click", beforeAnyClick, { capture: true });
