// Conveniences. Every page can be read, filtered and triaged without this script.
"use strict";

const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const LIVE_EVERY_MS = 3000;
const LIVE_PATIENCE_MS = 10000;
const BUSY_MS = 3000;
let updatedAt = new Date();

function switchTheme() {
  const system = systemIsDark.matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  document.dispatchEvent(new Event("themechange"));
  try {
    if (next === system) localStorage.removeItem("theme");
    else localStorage.setItem("theme", next);
  } catch {
    // Without storage, the choice lasts for this page.
  }
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  // The clipboard is there only over HTTPS and on localhost; elsewhere the text is left selected.
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const isForm = (node) => node instanceof HTMLFormElement;

// Changes only what differs, so that focus, selection and scrolling stay. An element with another id is another thing.
function update(old, fresh) {
  // A form keeps what was typed in it. Each copy of one has a nonce of its own, so they are never equal.
  if (old.isEqualNode(fresh) || (isForm(old) && isForm(fresh) && old.getAttribute("action") === fresh.getAttribute("action"))) return;
  const alike = old instanceof Element && old.nodeName === fresh.nodeName && !isForm(old) && old.id === fresh.id;
  if (!alike || old.childNodes.length !== fresh.childNodes.length) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const children = [...fresh.childNodes];
  [...old.childNodes].forEach((child, place) => update(child, children[place]));
}

// The part marked `data-live` follows the service. When the mark's value changes, the whole page is loaded again.
async function refresh() {
  const live = document.querySelector("[data-live]");
  if (!live) return;
  if (!document.hidden) {
    try {
      const answer = await fetch(location.href, { signal: AbortSignal.timeout(LIVE_PATIENCE_MS) });
      if (answer.ok) {
        const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("[data-live]");
        if (fresh?.dataset.live !== live.dataset.live) return location.reload();
        update(live, fresh);
        fitTables();
        updatedAt = new Date();
        document.getElementById("stalled")?.remove();
      } else {
        sayStalled(live, answer.status < 500 ? "It is gone, or you are no longer signed in" : `The service answers with error ${answer.status}`);
      }
    } catch {
      sayStalled(live, "The service does not answer");
    }
  }
  setTimeout(refresh, LIVE_EVERY_MS);
}

function sayStalled(live, cause) {
  const notice = document.getElementById("stalled") || Object.assign(document.createElement("div"), { id: "stalled", className: "notice warn", role: "status" });
  const text = `This page has not been updated since ${updatedAt.toISOString().slice(11, 19)} UTC. ${cause}. It keeps trying.`;
  if (!notice.isConnected) live.before(notice);
  // Screen readers would repeat it at each change.
  if (notice.textContent !== text) notice.textContent = text;
}

// The second click of a double click is dropped. After a while the form can be sent again, in case the first was lost.
function sendOnce(form, event) {
  if (form.hasAttribute("aria-busy")) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  setTimeout(() => form.removeAttribute("aria-busy"), BUSY_MS);
}

// A table that is wider than its place is set tighter. If that is not enough, each row becomes a block of labelled cells.
function fitTables() {
  let places = [...document.querySelectorAll(".scroll")];
  for (const place of places) place.classList.remove("tight", "stacked");
  for (const step of ["tight", "stacked"]) {
    places = places.filter((place) => place.checkVisibility() && place.scrollWidth > place.clientWidth);
    for (const place of places) place.classList.add(step);
  }
  for (const place of places) labelCells(place.querySelector("table"));
}

function labelCells(table) {
  const labels = [...table.tHead.rows[0].cells].map((heading) => (heading.querySelector(".unseen") ? "" : (heading.querySelector("a")?.firstChild ?? heading).textContent));
  for (const cell of table.querySelectorAll("tbody td")) {
    if (cell.textContent.trim()) cell.dataset.label = cell.colSpan === 1 ? labels[cell.cellIndex] : "";
  }
}

// A link to a folded part, as the API reference has, unfolds it.
function unfold() {
  document.querySelector("details:target")?.setAttribute("open", "");
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-switch-theme]")) switchTheme();
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "get") return sendOnce(form, event);
  event.preventDefault();
  const address = new URL(form.getAttribute("action") || location.pathname, location.href);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  location.assign(address);
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

// Back can bring a page out of the browser's memory, whatever its headers say, though its session may have ended.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || !("signedIn" in document.body.dataset)) return;
  document.body.hidden = true;
  location.reload();
});

// A refused form's page arrives under the address that the form was sent to, where it could not be loaded again.
const ownAddress = document.querySelector("main").dataset.address;
if (ownAddress) history.replaceState(null, "", ownAddress);

addEventListener("resize", fitTables);
document.addEventListener("toggle", fitTables, true);
fitTables();
addEventListener("hashchange", unfold);
unfold();
systemIsDark.addEventListener("change", () => document.dispatchEvent(new Event("themechange")));
setTimeout(refresh, LIVE_EVERY_MS);
