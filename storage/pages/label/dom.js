// Elements, and places on a frame. Text only ever goes in as text.

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (value, digits) => Number(value.toFixed(digits));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// The frame is stretched over the stage, so its pixels are ours whatever size the browser gives it.
function shapeStage([width, height]) {
  $("stage").style.setProperty("--aspect", width / height);
}

function pointAt(event, [width, height]) {
  const stage = $("stage").getBoundingClientRect();
  return [
    clamp((event.clientX - stage.left) / stage.width, 0, 1) * width,
    clamp((event.clientY - stage.top) / stage.height, 0, 1) * height,
  ];
}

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
