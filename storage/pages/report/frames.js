// Pages through the scored frames. Only one page of them is in the document, however many there are.
(() => {
  const PER_PAGE = 12;
  const byId = (id) => document.getElementById(id);
  const words = byId("frames").dataset;
  const frames = JSON.parse(byId("scored").textContent);
  // The page lies in the folder of reports, and its copy at the work folder's top.
  const folder = /report-[0-9a-f]{16}\.html$/.test(location.pathname) ? "" : "report/";
  let chosen = frames, first = 0, enlarged = 0;

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function box(kind, [x1, y1, x2, y2], [width, height]) {
    const share = (part, whole) => `${(100 * part) / whole}%`;
    const made = element("i", { className: kind });
    Object.assign(made.style, {
      left: share(x1, width), top: share(y1, height), width: share(x2 - x1, width), height: share(y2 - y1, height),
    });
    return made;
  }

  function figure(frame, tag, onclick = null) {
    const image = element("img", { alt: frame.place, src: frame.url.startsWith("data:") ? frame.url : folder + frame.url });
    image.onerror = () => image.replaceWith("This picture is in the work folder; open the report there.");
    const picture = element(tag, { className: "picture", onclick }, image, box("answer", frame.answer, frame.size));
    picture.style.setProperty("--shape", frame.size[0] / frame.size[1]);
    if (frame.pick) picture.append(box("pick", frame.pick, frame.size));
    const result = frame.cause ? "wrong" : "right";
    const cause = frame.cause && words.causes ? `: ${frame.cause}` : "";
    const sure = frame.pick ? `, ${frame.percent}% confident` : "";
    const verdict = element("b", { className: result }, words[result] + cause);
    return element("figure", {}, picture, element("figcaption", {}, verdict, sure, element("br"), frame.place));
  }

  function showPage(start) {
    first = start;
    const some = chosen.slice(first, first + PER_PAGE);
    byId("grid").replaceChildren(...some.map((frame, index) => figure(frame, "button", () => enlarge(first + index))));
    byId("shown").value = some.length ? `${first + 1} to ${first + some.length} of ${chosen.length}` : "no such frame";
    byId("earlier").disabled = first === 0;
    byId("later").disabled = first + PER_PAGE >= chosen.length;
  }

  function enlarge(index) {
    if (!chosen[index]) return;
    enlarged = index;
    byId("large").firstElementChild.replaceChildren(figure(chosen[index], "div"));
    if (!byId("large").open) byId("large").showModal();
  }

  function filter() {
    const video = byId("video").value, result = byId("result").value;
    const results = (frame) => ["", frame.cause, frame.cause ? "wrong" : "right"];
    chosen = frames.filter((frame) => ["", frame.video].includes(video) && results(frame).includes(result));
    showPage(0);
  }

  byId("video").onchange = byId("result").onchange = filter;
  byId("earlier").onclick = () => showPage(first - PER_PAGE);
  byId("later").onclick = () => showPage(first + PER_PAGE);
  byId("before").onclick = () => enlarge(enlarged - 1);
  byId("after").onclick = () => enlarge(enlarged + 1);
  byId("large").onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) enlarge(enlarged + step);
  };
  // After a reload the browser restores the filters, and only then shows the page.
  addEventListener("pageshow", filter);
})();
