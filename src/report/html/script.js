// A page is whole without this script, which adds tabs, sorting and filters.
//
// All that a reader chooses is kept in the address, after the `#`: the ids of what is opened or
// chosen, and `name=value` for each control, joined by `&`. A click changes the address, and
// `show` then makes the page follow it, as it does after a reload or Back.
"use strict";

/** A board's other columns are ranks and losses. */
const HIGHER_FIRST = /^(pairwise|skill|gain|answered|calibration|temporal|cover)/;

const lists = [...document.querySelectorAll(".filters")];
const openable = /** @type {HTMLDetailsElement[]} */ ([...document.querySelectorAll(".list > details")]);
const openAtFirst = new Set(openable.filter((item) => item.open));
const tabbed = [...document.querySelectorAll(".panels")].filter((group) => group.children.length > 1);
const boards = [...document.querySelectorAll("table.board")].map((table) => ({
  table,
  ranked: [...table.querySelectorAll("tbody tr")],
  heads: [...table.querySelectorAll("th:not(.plot)")],
}));

tabbed.forEach(addTabs);
boards.forEach(addSorting);
lists.forEach(addFilters);
fillInAddress();
document.addEventListener("click", follow);
window.addEventListener("popstate", () => show());
window.addEventListener("hashchange", () => show());
show();
// The browser itself scrolls to a lone id that was not hidden, and to where a reloaded page was.
if (!history.state) document.getElementById(ids().at(-1) ?? "")?.scrollIntoView();

function choices() {
  return new URLSearchParams(location.hash.slice(1));
}

/** The ids in the address. */
function ids() {
  return [...choices()].filter(([, value]) => value === "").map(([id]) => id);
}

/**
 * Changes the address and shows it. Typing replaces the last entry of the history, and all else adds one.
 * @param {(chosen: URLSearchParams) => void} change
 * @param {"pushState" | "replaceState"} [step]
 */
function choose(change, step = "pushState") {
  const chosen = choices();
  change(chosen);
  history[step]({}, "", `#${String(chosen).replace(/=(?=&|$)/g, "")}`);
  show();
}

function show() {
  const chosen = choices();
  /** @type {Element[]} */
  const named = ids().flatMap((id) => document.getElementById(id) ?? []);
  for (const group of tabbed) {
    const panels = [...group.children];
    const shown = panels.find((panel) => named.includes(panel)) ?? panels[0];
    panels.forEach((panel, at) => {
      panel.classList.toggle("shut", panel !== shown);
      group.previousElementSibling?.children[at]?.setAttribute("aria-pressed", String(panel === shown));
    });
  }
  const opened = new Set(named.map((element) => element.closest("details")));
  for (const item of openable) item.open = opened.has(item) || openAtFirst.has(item);
  boards.forEach((board) => sort(board, chosen.get("sort") ?? "rank"));
  lists.forEach((controls) => filter(controls, chosen));
}

/**
 * Keeps a click on a line that opens, or on a link within the page, in the address.
 * @param {MouseEvent} event
 */
function follow(event) {
  const clicked = event.target instanceof Element ? event.target : null;
  const item = clicked?.closest(".list > details > summary")?.closest("details");
  const link = /** @type {HTMLAnchorElement | null | undefined} */ (clicked?.closest("a[href^='#']"));
  const target = link && document.getElementById(link.hash.slice(1));
  if (event.ctrlKey || event.metaKey || event.shiftKey || !(item || target)) return;
  event.preventDefault();
  if (item) return toggle(item);
  if (!link || !target) return;
  choose((chosen) => {
    for (const id of ids()) if (document.getElementById(id)?.matches("section")) chosen.delete(id);
    const isHidden = target.closest("details")?.hidden;
    if (isHidden || link.dataset.claim)
      controlsIn(target.closest("section")).forEach(({ name }) => chosen.delete(name));
    if (link.dataset.claim) chosen.set("claim", link.dataset.claim);
    chosen.delete(target.id);
    chosen.append(target.id, "");
  });
  target.scrollIntoView();
  target.closest("details")?.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {HTMLDetailsElement} item */
function toggle(item) {
  const id = item.lastElementChild?.id ?? "";
  const wasOpen = item.open;
  openAtFirst.delete(item);
  choose((chosen) => (wasOpen ? chosen.delete(id) : chosen.append(id, "")));
  item.open = !wasOpen;
}

/**
 * Shows one panel at a time, under a button for each.
 * @param {Element} group
 */
function addTabs(group) {
  const panels = [...group.children];
  const tabs = Object.assign(document.createElement("div"), { className: "tabs" });
  /** @param {Element} panel */
  const tab = (panel) =>
    button(text(panel.querySelector("h3")), () =>
      choose((chosen) => {
        panels.forEach(({ id }) => chosen.delete(id));
        chosen.append(panel.id, "");
      }),
    );
  tabs.append(...panels.map(tab));
  group.before(tabs);
}

/**
 * Lets each column order a board, the best first. A second click reverses that.
 * @param {typeof boards[number]} board
 */
function addSorting({ heads }) {
  for (const head of heads.filter((each) => !each.matches(".lead"))) {
    const name = text(head);
    /** @param {URLSearchParams} chosen */
    const change = (chosen) => chosen.set("sort", (chosen.get("sort") ?? "rank") === name ? `-${name}` : name);
    head.replaceChildren(button(name, () => choose(change)));
  }
}

/**
 * The leads compare neighbours in rank, so they show only in that order.
 * @param {typeof boards[number]} board
 * @param {string} order A column's name, after a minus if it is reversed.
 */
function sort({ table, ranked, heads }, order) {
  const name = order.replace(/^-/, "");
  const column = Math.max(0, heads.findIndex((head) => text(head) === name));
  const isHigher = name === "overall" ? heads.some((head) => text(head) === "temporal") : HIGHER_FIRST.test(name);
  const sign = (isHigher && column > 0 ? -1 : 1) * (name === order ? 1 : -1);
  /** @param {Element} row */
  const cell = (row) => row.querySelectorAll("td:not(.plot)")[column]?.firstChild?.textContent ?? "";
  /** @param {Element} a @param {Element} b */
  const compare = (a, b) => {
    if (name === "entrant") return sign * cell(a).localeCompare(cell(b));
    const [x, y] = [a, b].map((row) => parseFloat(cell(row)));
    // An empty cell comes last either way.
    return Number(Number.isNaN(x)) - Number(Number.isNaN(y)) || sign * (x - y) || 0;
  };
  const rows = [...ranked].sort(compare);
  const body = table.querySelector("tbody");
  if (rows.some((row, at) => row !== body?.children[at])) body?.append(...rows);
  table.classList.toggle("sorted", rows.some((row, at) => row !== ranked[at]));
  heads.forEach((head) => head.removeAttribute("aria-sort"));
  heads[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

/** @param {Element} controls */
function addFilters(controls) {
  controls.removeAttribute("hidden");
  for (const control of controlsIn(controls)) {
    /** @param {URLSearchParams} chosen */
    const change = (chosen) => (control.value ? chosen.set(control.name, control.value) : chosen.delete(control.name));
    const isTyping = () => control instanceof HTMLInputElement && choices().has(control.name);
    control.addEventListener("input", () => choose(change, isTyping() ? "replaceState" : "pushState"));
  }
}

/**
 * Hides what the controls do not match in the list after them. Words may come in any order.
 * @param {Element} controls
 * @param {URLSearchParams} chosen
 */
function filter(controls, chosen) {
  controlsIn(controls).forEach((control) => (control.value = chosen.get(control.name) ?? ""));
  const items = [...(controls.nextElementSibling?.querySelectorAll("details") ?? [])];
  const selects = [...controls.querySelectorAll("select")];
  const words = controls.querySelector("input")?.value.toLowerCase().match(/\S+/g) ?? [];
  /** @param {() => string} read */
  const matches = (read) => {
    const all = words.length > 0 ? read().toLowerCase() : "";
    return words.every((word) => all.includes(word));
  };
  for (const item of items) {
    const own = () => [...item.querySelectorAll("summary, .text, .forecasts td:first-child")].map(text).join(" ");
    const whole = matches(own);
    const lines = [...item.querySelectorAll(".lines li")];
    const hits = lines.filter((line) => !line.toggleAttribute("hidden", !matches(() => `${own()} ${text(line)}`)));
    item.hidden = !selects.every(({ name, value }) => !value || item.dataset[name] === value) || (!whole && hits.length === 0);
    item.open ||= !whole && hits.length > 0;
  }
  const shown = items.filter((item) => !item.hidden).length;
  controls.querySelector("output")?.replaceChildren(shown < items.length ? `${shown} of ${items.length} shown` : "");
}

/** A site that lies beside its ledger cannot know its own address when it is made. */
function fillInAddress() {
  const home = /** @type {HTMLAnchorElement | null} */ (document.querySelector(".site nav a"));
  if (!home?.protocol.startsWith("http")) return;
  const address = home.origin + home.pathname.replace(/\/index\.html$/, "");
  const quoted = /^[\w.:/%~-]+$/.test(address) ? address : `'${address.replaceAll("'", "%27")}'`;
  for (const code of document.querySelectorAll("code")) {
    code.textContent = text(code).replace(/^(foreseal \w+) URL-OF-THIS-SITE/gm, (_, start) => `${start} ${quoted}`);
  }
}

/**
 * @param {Element | null} element
 * @returns {(HTMLInputElement | HTMLSelectElement)[]}
 */
function controlsIn(element) {
  return element ? [...element.querySelectorAll("select"), ...element.querySelectorAll("input")] : [];
}

/**
 * @param {string} label
 * @param {() => void} action
 * @returns {HTMLButtonElement}
 */
function button(label, action) {
  const made = document.createElement("button");
  made.textContent = label;
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {Element | null | undefined} element
 * @returns {string}
 */
function text(element) {
  return element?.textContent ?? "";
}
