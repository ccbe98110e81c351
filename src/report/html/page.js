// The page is whole without this script, which only adds tabs, sorting and filters.
"use strict";

/** The board's other columns are ranks and losses. */
const HIGHER_FIRST = /^(pairwise|skill|answered|calibration|temporal|moved|cover)/;

document.querySelectorAll(".panels").forEach(addTabs);
document.querySelectorAll("table.board").forEach(addSorting);
document.querySelectorAll(".filters").forEach(addFilters);
document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (link?.dataset.claim) showClaim(link.dataset.claim);
  if (link) reveal(link.hash);
});
window.addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash)?.scrollIntoView();

/**
 * Shows one panel at a time, under a button for each.
 * @param {Element} group
 */
function addTabs(group) {
  const panels = [...group.children];
  if (panels.length < 2) return;
  const tabs = document.createElement("div");
  tabs.className = "tabs";
  /** @param {number} chosen */
  const show = (chosen) => panels.forEach((panel, at) => {
    panel.classList.toggle("shut", at !== chosen);
    tabs.children[at]?.setAttribute("aria-pressed", String(at === chosen));
  });
  tabs.append(...panels.map((panel, at) => button(text(panel.querySelector("h3")), () => show(at))));
  group.before(tabs);
  show(0);
}

/**
 * Lets each metric order a board. The leads compare neighbours in rank, so they show only in that
 * order.
 * @param {Element} table
 */
function addSorting(table) {
  const ranked = [...table.querySelectorAll("tbody tr")];
  const heads = [...table.querySelectorAll("th:not(.plot)")];
  heads.forEach((head, column) => {
    const name = text(head);
    if (["entrant", "95% interval", ""].includes(name)) return;
    const higher = name === "overall" ? table.closest(".higher") : HIGHER_FIRST.test(name);
    const sign = higher ? -1 : 1;
    /** @param {Element} row */
    const key = (row) => {
      const value = parseFloat(text(row.querySelectorAll("td:not(.plot)")[column]));
      return Number.isNaN(value) ? Number.MAX_VALUE : sign * value;
    };
    head.replaceChildren(button(name, () => {
      const rows = [...ranked].sort((a, b) => key(a) - key(b));
      table.querySelector("tbody")?.append(...rows);
      table.classList.toggle("sorted", rows.some((row, at) => row !== ranked[at]));
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    }));
  });
}

/**
 * Hides what the controls do not match in the list after them.
 * @param {Element} controls
 */
function addFilters(controls) {
  const items = [...(controls.nextElementSibling?.querySelectorAll("details") ?? [])];
  const selects = [...controls.querySelectorAll("select")];
  controls.removeAttribute("hidden");
  controls.addEventListener("input", () => {
    const words = controls.querySelector("input")?.value.trim().toLowerCase() ?? "";
    /** @param {Element} part */
    const matches = (part) => text(part).toLowerCase().includes(words);
    for (const item of items) {
      const whole = [...item.querySelectorAll("summary, .text, .key")].some(matches);
      const lines = [...item.querySelectorAll(".lines li")];
      const hits = lines.filter((line) => !line.toggleAttribute("hidden", !whole && !matches(line)));
      const chosen = selects.every(({ name, value }) => !value || item.dataset[name] === value);
      item.hidden = !chosen || (!whole && hits.length === 0);
      item.open ||= !whole && hits.length > 0;
    }
    const shown = items.filter((item) => !item.hidden).length;
    const count = shown < items.length ? `${shown} of ${items.length} shown` : "";
    controls.querySelector("output")?.replaceChildren(count);
  });
}

/** @param {string} claim */
function showClaim(claim) {
  const controls = document.querySelector("#findings .filters");
  if (controls) setFilters(controls, { claim });
}

/**
 * @param {Element} controls
 * @param {Record<string, string>} values By name; the other controls are cleared.
 */
function setFilters(controls, values) {
  for (const control of [...controls.querySelectorAll("select"), ...controls.querySelectorAll("input")]) {
    control.value = values[control.name] ?? "";
  }
  controls.dispatchEvent(new Event("input"));
}

/**
 * Opens what a link leads to, even if a filter had hidden it.
 * @param {string} hash
 * @returns {Element | null}
 */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  const item = target?.closest("details");
  if (!item) return null;
  const controls = item.parentElement?.previousElementSibling;
  if (item.hidden && controls) setFilters(controls, {});
  item.open = true;
  return target;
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
