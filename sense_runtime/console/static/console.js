// Conveniences for every page. The pages work without them, and no script ever writes HTML from text.

const POLL_MS = 1500;
const FOCUS_KEY = "sense-focus";

const showLoading = () => document.body.classList.add("loading");
addEventListener("beforeunload", showLoading);
addEventListener("pageshow", () => document.body.classList.remove("loading"));

addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (event.key === "/" && !field) {
    event.preventDefault();
    document.querySelector("[data-shortcut]")?.select();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field?.form.requestSubmit();
  } else if (event.key === "Escape") {
    document.querySelector("details.switch")?.removeAttribute("open");
  }
});

// The control that was changed keeps the focus on the page that follows.
document.querySelector("[data-submit-on-change]")?.addEventListener("change", (event) => {
  sessionStorage.setItem(FOCUS_KEY, event.target.id);
  event.currentTarget.requestSubmit();
});
document.getElementById(sessionStorage.getItem(FOCUS_KEY))?.focus({ preventScroll: true });
sessionStorage.removeItem(FOCUS_KEY);

// What is saved is what was shown, so an edit must be shown first.
for (const button of document.querySelectorAll("[data-follows]")) {
  document.getElementById(button.dataset.follows).addEventListener("input", () => (button.disabled = true));
}

for (const frame of document.querySelectorAll(".tabs, .canvas, .steps")) {
  const [inner, outer] = [frame.querySelector("[aria-current], .answer") ?? frame.firstElementChild, frame].map((one) => one.getBoundingClientRect());
  frame.scrollBy(inner.x - outer.x + (inner.width - outer.width) / 2, inner.y - outer.y + (inner.height - outer.height) / 2);
}

// While a page has an element with data-poll, its elements with data-live follow the server's.
let shown = "";
async function poll() {
  if (!document.querySelector("[data-poll]")) return;
  const html = document.hidden ? "" : await fetch(location.href).then((reply) => reply.text(), () => "");
  if (html && html !== shown) {
    shown = html;
    const fresh = new DOMParser().parseFromString(html, "text/html");
    for (const old of document.querySelectorAll("[data-live]")) old.replaceWith(fresh.getElementById(old.id) ?? old);
    dispatchEvent(new Event("sense:updated"));
  }
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);
