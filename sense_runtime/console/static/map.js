// Zoom, pan and hover for the map, whose contents the server draws.

const MAX_ZOOM = 40;
const HOVER_PIXELS = 14;
const PIN_PIXELS = 21;
const VIEW_KEY = `sense-view:${location.pathname}`;

const svg = document.getElementById("map");
const pointer = document.getElementById("pointer");
const tooltip = document.querySelector(".tooltip");
const points = JSON.parse(svg.dataset.points);
const { width, height } = svg.viewBox.baseVal;
const WHOLE = { x: 0, y: 0, zoom: 1 };

// Choosing a passage loads a page, which keeps the view.
let view = JSON.parse(sessionStorage.getItem(VIEW_KEY)) ?? WHOLE;
sessionStorage.removeItem(VIEW_KEY);

const unit = () => 1 / svg.getScreenCTM().a;
const onMap = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function show(wanted = view) {
  view = { x: clamp(wanted.x, -width / 2, width / 2), y: clamp(wanted.y, -height / 2, height / 2), zoom: wanted.zoom };
  const [w, h] = [width / view.zoom, height / view.zoom];
  svg.setAttribute("viewBox", `${view.x - w / 2} ${view.y - h / 2} ${w} ${h}`);
  svg.style.setProperty("--unit", unit());
  svg.style.setProperty("--growth", view.zoom ** 0.3);
  separate();
}

function zoomBy(factor, about = view) {
  const zoom = clamp(view.zoom * factor, 1, MAX_ZOOM);
  const kept = view.zoom / zoom;
  show(factor ? { x: about.x + (view.x - about.x) * kept, y: about.y + (view.y - about.y) * kept, zoom } : WHOLE);
}

const panBy = (x, y) => show({ ...view, x: view.x + x * unit(), y: view.y + y * unit() });

// Moves each pin, and then each label, to the nearest free place. A label that finds none is hidden.
function separate() {
  const taken = [];
  const frame = svg.getBoundingClientRect();
  const claim = (element, w, h, offsets) => {
    const { e, f } = element.getScreenCTM();
    const free = offsets.find(([dx, dy]) =>
      taken.every((box) => Math.abs(e + dx - box.x) >= (w + box.w) / 2 || Math.abs(f + dy - box.y) >= (h + box.h) / 2),
    );
    if (free) taken.push({ x: e + free[0], y: f + free[1], w, h });
    return free;
  };
  const spiral = Array.from({ length: 120 }, (_, n) => [Math.cos, Math.sin].map((of) => 7 * n ** 0.5 * of(2.4 * n)));
  for (const here of svg.querySelectorAll(".here")) claim(here, 16, 16, [[0, 0]]);
  for (const pin of [...svg.querySelectorAll(".pin")].reverse()) {
    const [dx, dy] = claim(pin, PIN_PIXELS, PIN_PIXELS, spiral) ?? [0, 0];
    pin.lastElementChild.setAttribute("transform", `translate(${dx} ${dy})`);
    pin.firstElementChild.setAttribute("x2", dx);
    pin.firstElementChild.setAttribute("y2", dy);
  }
  const rises = svg.matches(".few") ? [-22, 22, -40, 40] : [0, -18, 18, -36, 36, -54, 54];
  for (const label of svg.querySelectorAll(".label")) {
    const w = label.getComputedTextLength() + 8;
    const x = label.getScreenCTM().e;
    const inward = x > frame.left && x < frame.right ? clamp(x, frame.left + w / 2, frame.right - w / 2) - x : 0;
    const free = claim(label, w, 17, rises.map((rise) => [inward, rise]));
    label.setAttribute("visibility", free ? "visible" : "hidden");
    label.setAttribute("x", inward);
    label.setAttribute("y", free?.[1] ?? 0);
  }
}

function pointAt(event) {
  const { x, y } = onMap(event);
  const distance = (point) => Math.hypot(point[0] - x, point[1] - y);
  const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  return distance(nearest) < HOVER_PIXELS * unit() ? nearest : null;
}

const previews = new Map();
function preview(point) {
  if (!previews.has(point)) {
    const failed = () => previews.delete(point) && { title: "The console did not answer" };
    previews.set(point, fetch(`${svg.dataset.preview}&row=${point[2]}`).then((reply) => reply.json()).catch(failed));
  }
  return previews.get(point);
}

let hovered = null;
async function hover(point, event) {
  hovered = point;
  svg.classList.toggle("over", Boolean(point));
  pointer.setAttribute("visibility", point ? "visible" : "hidden");
  if (!point) return (tooltip.hidden = true);
  pointer.setAttribute("transform", `translate(${point[0]} ${point[1]})`);
  const { title, text, location } = await preview(point);
  if (hovered !== point) return;
  [title, text, location].forEach((line, at) => (tooltip.children[at].textContent = line ?? ""));
  tooltip.hidden = false;
  const frame = svg.getBoundingClientRect();
  const beside = (at, size, room) => `${Math.max(0, at + size + 20 < room ? at + 16 : at - size - 16)}px`;
  tooltip.style.left = beside(event.clientX - frame.left, tooltip.offsetWidth, frame.width);
  tooltip.style.top = beside(event.clientY - frame.top, tooltip.offsetHeight, frame.height);
}

async function choose(event) {
  const point = pointAt(event);
  const id = event.target.closest(".pin")?.dataset.id ?? (point && (await preview(point)).id);
  if (!id) return;
  const url = new URL(location.href);
  url.searchParams.set("passage", id);
  sessionStorage.setItem(VIEW_KEY, JSON.stringify(view));
  location.assign(url);
}

const pressed = new Map();
let dragged = 0;
svg.addEventListener("pointerdown", (event) => {
  pressed.set(event.pointerId, event);
  dragged = 0;
});
svg.addEventListener("pointermove", (event) => {
  const before = pressed.get(event.pointerId);
  if (!before) return hover(event.target.closest(".pin") ? null : pointAt(event), event);
  const other = [...pressed.values()].find((one) => one !== before);
  const gap = (one, to) => Math.hypot(one.clientX - to.clientX, one.clientY - to.clientY);
  pressed.set(event.pointerId, event);
  dragged += gap(event, before);
  hover(null);
  if (other) zoomBy(gap(event, other) / gap(before, other), onMap(other));
  else panBy(before.clientX - event.clientX, before.clientY - event.clientY);
});
for (const ending of ["pointerup", "pointercancel"]) addEventListener(ending, (event) => pressed.delete(event.pointerId));
svg.addEventListener("pointerleave", () => hover(null));
svg.addEventListener("click", (event) => dragged < 5 && choose(event));
svg.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    hover(null);
    zoomBy(Math.exp(-event.deltaY / 400), onMap(event));
  },
  { passive: false },
);

const KEYS = {
  ArrowLeft: () => panBy(-60, 0),
  ArrowRight: () => panBy(60, 0),
  ArrowUp: () => panBy(0, -60),
  ArrowDown: () => panBy(0, 60),
  "+": () => zoomBy(1.6),
  "=": () => zoomBy(1.6),
  "-": () => zoomBy(0.625),
  0: () => zoomBy(0),
};
svg.addEventListener("keydown", (event) => {
  if (!(event.key in KEYS) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
});
for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom)));
}

// A hit lights up in the list and on the map together.
for (const kind of ["pointerover", "focusin"]) {
  addEventListener(kind, (event) => {
    const number = event.target.closest?.("[data-hit]")?.dataset.hit;
    for (const one of document.querySelectorAll("[data-hit]")) one.classList.toggle("lit", one.dataset.hit === number);
  });
}

addEventListener("sense:updated", separate);
new ResizeObserver(() => show()).observe(svg);
