// The search page. The words are kept in its address, and may come in any order.
"use strict";

/* global SEARCH_INDEX */
{
  const MOST = 200;
  /** Each row has an address, a name, and further words. @type {[string, string, string][]} */
  // @ts-expect-error The script before this one defines it.
  const rows = SEARCH_INDEX;
  const box = /** @type {HTMLInputElement} */ (document.querySelector("#search input"));

  /** @param {[string, string, string]} row */
  const line = ([href, name, words]) => {
    const item = document.createElement("li");
    const link = Object.assign(document.createElement("a"), { href, textContent: name });
    item.append(link, Object.assign(document.createElement("span"), { className: "place", textContent: words }));
    return item;
  };

  /** In lower case, and without accents. @param {string} text */
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

  const show = () => {
    const words = plain(box.value).split(/\s+/);
    const found = rows.filter(([, name, more]) => {
      const all = plain(`${name} ${more}`);
      return words.every((word) => all.includes(word));
    });
    document.querySelector("#search ul")?.replaceChildren(...found.slice(0, MOST).map(line));
    const more = found.length > MOST ? `; the first ${MOST} are shown` : "";
    document.querySelector("#search output")?.replaceChildren(`${found.length} found${more}`);
  };

  const read = () => {
    box.value = new URLSearchParams(location.hash.slice(1)).get("find") ?? "";
    show();
  };

  box.addEventListener("input", () => {
    history.replaceState(null, "", `#${new URLSearchParams({ find: box.value })}`);
    show();
  });
  window.addEventListener("popstate", read);
  document.getElementById("search")?.removeAttribute("hidden");
  read();
  box.focus();
}
