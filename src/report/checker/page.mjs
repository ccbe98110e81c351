// The page: it takes files and shows results. All text goes in through `textContent`.
import { readChain } from "./bitcoin.mjs";
import { Malformed, decode } from "./bytes.mjs";
import { checkProof } from "./proof.mjs";

/** @import { Result } from "./result.mjs" */

const MAX_FILE_BYTES = 64 * 2 ** 20;
const MAX_SHOWN = 2000;
const SIGNS = { proven: "✓", attested: "~", unproven: "?", failed: "✕", unclaimed: "–" };
const MEANINGS = {
  failed: "This file does not prove what it claims. It was damaged or forged.",
  incomplete: "Nothing here is shown to be false, but the evidence is not enough.",
};

const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {{ proof?: File, headers?: File }} */
const chosen = {};
let latest = 0;

for (const role of /** @type {const} */ (["proof", "headers"])) {
  byId(role).addEventListener("change", () => {
    chosen[role] = byId(role).files?.[0] ?? chosen[role];
    // Otherwise choosing a newer file of the same name would not be noticed.
    byId(role).value = "";
    refresh();
  });
}
byId("test-chain").addEventListener("change", refresh);
byId("forget").addEventListener("click", () => {
  chosen.headers = undefined;
  byId("headers").focus();
  refresh();
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  for (const file of event.dataTransfer?.files ?? [])
    chosen[/\.[ct]sv$/i.test(file.name) ? "headers" : "proof"] = file;
  refresh();
});

async function refresh() {
  const [turn, { proof, headers }, mainnet] = [++latest, chosen, !byId("test-chain").checked];
  byId("headers-name").textContent = legible(headers?.name ?? "");
  byId("forget").hidden = !headers;
  if (headers) byId("own").setAttribute("open", "");
  if (!proof) return;
  byId("result").replaceChildren(element("p", "subject", "Checking…"));
  let [reading, parts] = [headers, /** @type {HTMLElement[]} */ ([])];
  try {
    const own = headers && (await readChain(decode(await contents(headers)), mainnet));
    reading = proof;
    parts.push(
      ...report(
        await checkProof(await contents(proof), { mainnet, own, now: Date.now() / 1000 }),
        proof,
        mainnet,
      ),
    );
  } catch (error) {
    const kind =
      reading === proof ? "a Foreseal proof" : mainnet ? "Bitcoin's headers" : "a test chain's headers";
    const why =
      error instanceof Malformed
        ? `The file cannot be read as ${kind}: ${error.message}.`
        : `This browser could not finish the check. It needs WebCrypto with Ed25519, and a page opened as a file or over HTTPS. (${error})`;
    parts = [banner("unreadable", "Not checked", why, reading ?? proof)];
  }
  if (turn !== latest) return;
  byId("result").replaceChildren(...parts);
  byId("result").querySelector("header")?.scrollIntoView({ block: "nearest" });
}

/** @param {File} file */
async function contents(file) {
  if (file.size > MAX_FILE_BYTES) throw new Malformed("it is over 64 MiB");
  const buffer = await file.arrayBuffer().catch(() => undefined);
  if (!buffer) throw new Malformed("it has changed or is no file, so choose it again");
  return new Uint8Array(buffer);
}

/** @param {Result} result @param {File} file @param {boolean} mainnet */
function report(result, file, mainnet) {
  const { verdict, block } = result;
  const title = mainnet ? verdict[0].toUpperCase() + verdict.slice(1) : `On a test chain: ${verdict}`;
  const caution = mainnet ? "" : "A test chain proves nothing about real time. ";
  const attested = result.findings.some((finding) => finding.grade === "attested");
  const verified = result.meaning + (attested ? " Part of this is only attested, as explained below." : "");
  const parts = [
    banner(verdict, title, caution + (verdict === "verified" ? verified : MEANINGS[verdict]), file),
  ];

  const claims = result.claims.map((claim) => {
    const { grade, message } = result.standing(claim);
    const tone = grade ?? "unclaimed";
    const messages = result.findings
      .filter((finding) => finding.claim === claim)
      .map((finding) => finding.message);
    const sign = element("span", "sign", SIGNS[tone]);
    sign.ariaHidden = "true";
    const says = element("span", "says", messages.reverse().join(" ") || message);
    const standing = element("span", "standing", grade ?? "not claimed");
    return element("li", tone, sign, element("b", "", claim), standing, says);
  });
  parts.push(element("ul", "claims", ...claims));
  if (verdict === "failed") return parts;

  if (result.facts.length > 0) {
    const rows = result.facts.flatMap(([label, value]) => [
      element("dt", "", label),
      element("dd", /key|SHA|id$/.test(label) ? "code" : "", value),
    ]);
    parts.push(section("What the file holds", element("dl", "", ...rows)));
  }
  if (block) {
    const advice = mainnet
      ? `This page cannot tell whether the block is in Bitcoin's best chain. Look up block ${block.height} on a node or an explorer that you trust. Its hash must be:`
      : `Block ${block.height} of your test chain has the hash:`;
    parts.push(section("The block to look up", element("p", "", advice), element("pre", "code", block.hash)));
  }
  if (result.limits.length > 0) {
    parts.push(
      section(
        "What it does not show",
        element("ul", "limits", ...result.limits.map((limit) => element("li", "", limit))),
      ),
    );
  }
  return parts;
}

/** @param {string} tone @param {string} title @param {string} meaning @param {File} file */
const banner = (tone, title, meaning, file) =>
  element(
    "header",
    tone,
    element("h2", "", title),
    element("p", "meaning", meaning),
    element("p", "subject", file.name),
  );

/** @param {string} title @param {...HTMLElement} content */
const section = (title, ...content) => element("section", "", element("h3", "", title), ...content);

/** @param {string} tag @param {string} className @param {...(string | HTMLElement)} content One text, or elements. */
function element(tag, className, ...content) {
  const made = Object.assign(document.createElement(tag), { className });
  for (const part of content) {
    if (typeof part === "string") made.textContent = legible(part);
    else made.append(part);
  }
  return made;
}

/** Cuts long text, and spells out what could hide or reorder its neighbours. @param {string} text */
function legible(text) {
  const cut =
    text.length > MAX_SHOWN
      ? `${text.slice(0, MAX_SHOWN)}… (${text.length - MAX_SHOWN} more characters)`
      : text;
  return cut.replace(
    /(?![\t\r\n])[\p{Cc}\p{Bidi_Control}]/gu,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
