// The view, the selection and the controls. Only what is in view is ever drawn.
const SHORTEST_VIEW = 0.05, LONGEST_VIEW = 60, FIRST_VIEW = 6, CONTEXT = 0.6; // seconds
const WIDE_BAND = 0.007, NARROW_BAND = 0.03; // analysis windows, in seconds
const PROSE_WORDS = 400;

const $ = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.max(low, Math.min(x, high));
const data = JSON.parse($("data").textContent);
const sound = new Sound(data, document.querySelectorAll(".piece"));
const { duration, rate, lanes } = data;
const view = { start: 0, span: FIRST_VIEW, narrow: false };
const words = []; // in the transcript's order
const placeLinks = [...$("places").querySelectorAll("a")];
let chosen = null; // an item, or any stretch with a start and an end
let placeNumber = -1, proseFirst = null, drawing = false, stale = false;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function clock(seconds, digits) {
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits);
  return rounded < 60 ? rest : `${Math.floor(rounded / 60)}:${rounded % 60 < 10 ? "0" : ""}${rest}`;
}

function place(node, start, end = null) {
  const percent = (time) => clamp((100 * (time - view.start)) / view.span, -1, 101);
  node.style.left = `${percent(start)}%`;
  if (end !== null) node.style.width = `${percent(end) - percent(start)}%`;
  return node;
}

function describe({ start, end, label, status, confidence }) {
  const times = `${clock(start, 3)} – ${clock(end, 3)}`, length = `${Math.round(1000 * (end - start))} ms`;
  const notes = [status !== "aligned" && status, confidence != null && `confidence ${confidence.toFixed(2)}`];
  return [label, ...(end > start ? [times, length] : [clock(start, 3)]), ...notes].filter(Boolean).join(" · ");
}

function itemNode(item, tag, className) {
  const node = element(tag, className);
  node.append(element("bdi", "", item.label || (item.status ? "…" : "")));
  node.classList.toggle("chosen", item === chosen);
  node.title = describe(item);
  node.item = item;
  if (item.status) node.dataset.status = item.status;
  if (item.confidence !== null) node.style.setProperty("--confidence", item.confidence);
  return node;
}

function drawLanes() {
  const edges = new Set();
  for (const lane of lanes) {
    const shown = lane.items.filter((item) => item.end >= view.start && item.start <= view.start + view.span);
    const nodes = [];
    for (const item of shown) {
      const point = item.end <= item.start, last = nodes.at(-1);
      if (point && last?.item.start === item.start && last.item.end === item.end) {
        last.firstChild.append(` ${item.label}`); // an unread sentence shares one flag
        continue;
      }
      const node = place(itemNode(item, "div", point ? "item point" : "item"), item.start, item.end);
      if (!point && ((item.end - item.start) / view.span) * view.width < (lane.kind === "phones" || item.label.length < 3 ? 10 : 24)) node.replaceChildren();
      if (lane.kind === "words" && shown.length < 60) edges.add(item.start).add(item.end);
      nodes.push(node);
    }
    lane.node.replaceChildren(...nodes);
  }
  $("edges").replaceChildren(...[...edges].map((time) => place(element("div"), time)));
}

function drawRuler() {
  const steps = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10];
  const step = steps.find((s) => (s / view.span) * view.width > 80) ?? 30;
  const ticks = [];
  for (let n = Math.ceil(view.start / step); n * step < view.start + view.span; n++) {
    const digits = Math.max(0, -Math.floor(Math.log10(step)));
    ticks.push(place(element("span", "number", clock(n * step, digits)), n * step));
  }
  $("ruler").replaceChildren(...ticks);
  $("window").style.left = `${(100 * view.start) / duration}%`;
  $("window").style.width = `${(100 * view.span) / duration}%`;
}

function drawOverview() {
  const context = freshContext($("marks"));
  const { width, height } = context.canvas;
  const [plain, doubt, alarm] = ["--line", "--doubt", "--alarm"].map(colour);
  const bar = ({ start, end }, fill, size) => {
    context.fillStyle = fill;
    context.fillRect((start / duration) * width, height * (1 - size), Math.max(2, ((end - start) / duration) * width), height);
  };
  words.forEach((word) => bar(word, plain, 0.2));
  words.forEach((word) => bar(word, doubt, 1 - (word.confidence ?? 1)));
  words.forEach((word) => ["not spoken", "untranscribed"].includes(word.status) && bar(word, alarm, 1));
}

function drawProse() {
  const inView = (word) => word.end >= view.start && word.start <= view.start + view.span;
  const anchor = chosen?.status && inView(chosen) ? chosen : words.find(inView) ?? words.find((w) => w.start > view.start);
  const first = Math.max(0, (Math.floor((2 * (anchor?.index ?? words.length)) / PROSE_WORDS) - 0.5) * (PROSE_WORDS / 2));
  if (first !== proseFirst) {
    proseFirst = first;
    const paragraphs = [];
    words.slice(first, first + PROSE_WORDS).forEach((word, n, shown) => {
      if (word.lane !== shown[n - 1]?.lane || word.start - shown[n - 1].end > 1.5) {
        paragraphs.push(Object.assign(element("p"), { dir: "auto" }));
        if (word.lane.speaker) paragraphs.at(-1).append(element("bdi"));
        paragraphs.at(-1).firstChild?.append(element("b", "", word.lane.speaker));
      }
      const node = itemNode(word, "span", "");
      node.textContent = node.textContent; // without isolation, so that right-to-left text sets the direction
      paragraphs.at(-1).append(node, " ");
    });
    $("prose").replaceChildren(...paragraphs);
  }
  for (const node of $("prose").querySelectorAll("span")) {
    node.classList.toggle("chosen", node.item === chosen);
    if (node.item === anchor) reveal(node, $("prose"));
  }
}

// Unlike scrollIntoView, this leaves the page itself where it is.
function reveal(node, list) {
  const { top, bottom } = node.getBoundingClientRect(), frame = list.getBoundingClientRect();
  if (top < frame.top || bottom > frame.bottom) list.scrollTop += top - frame.top - frame.height / 3;
}

async function drawSignal() {
  const { start, span, narrow } = view;
  const key = [start, span, narrow, view.width, colour("--ink")].join();
  if (key === view.drawn) return;
  view.drawn = key;
  const samples = await sound.samples(Math.round(start * rate) - FFT_SIZE, Math.round((start + span) * rate) + FFT_SIZE);
  drawWave($("wave"), samples.subarray(FFT_SIZE, -FFT_SIZE));
  drawSpectrogram($("spectrogram"), samples, Math.round(rate * (narrow ? NARROW_BAND : WIDE_BAND)));
}

// Changes that arrive while a frame is being drawn share the next one.
async function draw() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    await new Promise(requestAnimationFrame);
    stale = false;
    view.width = $("tracks").clientWidth;
    drawRuler();
    drawLanes();
    drawProse();
    $("selection").hidden = !chosen;
    if (chosen) place($("selection"), chosen.start, chosen.end);
    await drawSignal().catch(cannotDecode);
  }
  drawing = false;
}

function cannotDecode(error) {
  sound.stop();
  $("readout").textContent = `This browser could not decode the Opus audio (${error.message}). Try a newer one.`;
}

function show(start, span = view.span) {
  view.span = Math.min(clamp(span, SHORTEST_VIEW, LONGEST_VIEW), duration || SHORTEST_VIEW);
  view.start = clamp(start, 0, duration - view.span);
  draw();
}

function zoom(factor, about) {
  const middle = chosen && (chosen.start + chosen.end) / 2;
  about ??= chosen && middle >= view.start && middle <= view.start + view.span ? middle : view.start + view.span / 2;
  const span = Math.min(clamp(view.span * factor, SHORTEST_VIEW, LONGEST_VIEW), duration);
  show(about - ((about - view.start) * span) / view.span, span);
}

function choose(stretch) {
  chosen = stretch;
  $("readout").textContent = describe(stretch);
  draw();
}

function goTo(item) {
  choose(item);
  if (item.start >= view.start && item.end <= view.start + view.span) return;
  const span = clamp(1.2 * (item.end - item.start), view.span, LONGEST_VIEW);
  show(Math.min(item.start, (item.start + item.end - span) / 2), span);
}

function play(start, end, follow = false) {
  sound.play(start, end).catch(cannotDecode);
  const run = sound.playing;
  (function track() {
    $("play").textContent = sound.playing ? "Stop" : "Play";
    $("playhead").hidden = !sound.playing;
    if (!run || sound.playing !== run) return;
    place($("playhead"), sound.position);
    if (follow && sound.position > view.start + view.span) show(sound.position);
    requestAnimationFrame(track);
  })();
}

// What has no length, such as a word that was not spoken, is heard by its surroundings.
function hear(margin = chosen?.end > chosen?.start ? 0 : CONTEXT) {
  if (chosen) play(chosen.start - margin, chosen.end + margin);
}

function togglePlay() {
  if (sound.playing) return sound.stop();
  const visible = chosen && chosen.start >= view.start && chosen.start < view.start + view.span;
  play(visible ? chosen.start : view.start, duration, true);
}

function toggleBand() {
  $("band").setAttribute("aria-pressed", (view.narrow = !view.narrow));
  draw();
}

function visit(item) {
  if (!item) return;
  goTo(item);
  hear();
}

function stepAlong(step) {
  if (chosen?.lane) return visit(chosen.lane.items[chosen.position + step]);
  visit(lanes[0]?.items.find((item) => item.end > (chosen ?? view).start));
}

function stepAcross(step) {
  if (!chosen?.lane) return stepAlong(0);
  const items = lanes[lanes.indexOf(chosen.lane) + step]?.items ?? [];
  visit(items.find((item) => item.end > chosen.start) ?? items.at(-1));
}

const linkedWord = (hash) => words[hash.match(/^#word=(\d+)$/)?.[1]];

function visitPlace(number) {
  if (!placeLinks[number]) return;
  placeLinks[placeNumber]?.classList.remove("chosen");
  const link = placeLinks[(placeNumber = number)];
  link.classList.add("chosen");
  reveal(link, $("places"));
  visit(linkedWord(link.hash));
}

function followHash() {
  if (linkedWord(location.hash)) goTo(linkedWord(location.hash));
}

function fraction(event) {
  const { left, width } = $("tracks").getBoundingClientRect();
  return clamp((event.clientX - left) / width, 0, 1);
}

// Calls `move` with where a drag began and where it is, as fractions of the width.
function onDrag(node, move, finish = () => {}) {
  node.onpointerdown = (down) => {
    if (down.button) return;
    node.setPointerCapture(down.pointerId);
    node.onpointermove = (event) => move(fraction(down), fraction(event));
    node.onpointermove(down);
  };
  node.onlostpointercapture = () => (node.onpointermove = null);
  node.onpointerup = () => node.onpointermove && finish();
}

for (const lane of lanes) {
  lane.items = lane.items.map(([start, end, label, confidence, status, index]) => ({ start, end, label, confidence, status, index, lane }));
  lane.items.sort((a, b) => a.start - b.start);
  lane.items.forEach((item, position) => {
    item.position = position;
    if (item.status) words[item.index] = item;
  });
  const name = element("div", "lane");
  name.append(...[lane.speaker, lane.name].filter(Boolean).map((text) => element("bdi", "", text)));
  name.title = `${lane.speaker} ${lane.name}`.trim();
  $("names").append(name);
  $("tracks").append((lane.node = element("div", `lane ${lane.kind}`)));
}

const KEYS = {
  ArrowLeft: () => stepAlong(-1), ArrowRight: () => stepAlong(1),
  ArrowUp: () => stepAcross(-1), ArrowDown: () => stepAcross(1),
  PageUp: () => show(view.start - 0.9 * view.span), PageDown: () => show(view.start + 0.9 * view.span),
  Home: () => show(0), End: () => show(duration),
  Enter: () => hear(), c: () => hear(CONTEXT), " ": togglePlay, Escape: () => sound.stop(),
  n: () => visitPlace(placeNumber + 1), p: () => visitPlace(placeNumber - 1),
  "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), b: toggleBand,
};
onkeydown = (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const pressesControl = ["Enter", " "].includes(event.key) && event.target.closest("a, button");
  if (!action || pressesControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
onclick = (event) => {
  const item = event.target.closest(".item, #prose span")?.item, link = event.target.closest("#places a");
  if (link) {
    event.preventDefault();
    visitPlace(placeLinks.indexOf(link));
  } else if (item) {
    (event.target.closest("#prose") ? goTo : choose)(item);
    hear();
  }
  if (event.detail) document.activeElement.blur(); // after the mouse, Enter and Space still play
};
$("tracks").addEventListener("wheel", (event) => {
  const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), view.start + fraction(event) * view.span);
  else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) show(view.start + (sideways / view.width) * view.span);
  else return;
  event.preventDefault();
}, { passive: false });
onDrag($("overview"), (_, here) => show(here * duration - view.span / 2));
onDrag($("signal"), (began, here) => {
  const [start, end] = [Math.min(began, here), Math.max(began, here)].map((x) => view.start + x * view.span);
  choose({ start, end });
}, () => chosen.end > chosen.start && hear());
$("play").onclick = togglePlay;
$("band").onclick = toggleBand;
$("zoom-in").onclick = KEYS["+"];
$("zoom-out").onclick = KEYS["-"];
onhashchange = followHash;
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => (drawOverview(), draw());

drawOverview();
show(duration > FIRST_VIEW ? (lanes[0]?.items[0]?.start ?? 0) - CONTEXT : 0);
followHash();
