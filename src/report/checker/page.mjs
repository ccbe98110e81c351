// The page: it takes files and shows results. All text goes in through `textContent`.
import { readChain } from "./bitcoin.mjs";
import { Malformed, decode } from "./bytes.mjs";
import { checkProof } from "./proof.mjs";

/** @import { Result } from "./result.mjs" */

const MAX_FILE_BYTES = 64 * 2 ** 20;
const MAX_SHOWN = 2000;
const MAX_PROOFS = 100;
const SIGNS = { proven: "✓", attested: "~", unproven: "?", failed: "✕", unclaimed: "–" };
const MEANINGS = {
  failed: "This file does not prove what it claims. It was damaged or forged.",
  incomplete: "Nothing here is shown to be false, but the evidence is not enough.",
};
const ADVICE = {
  failed: "Do not rely on it. Make the proof yourself from the ledger, with foreseal prove.",
  incomplete: "Run foreseal check with --online on this file. It reads all that this page cannot.",
};

const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {{ proofs: File[], headers?: File }} */
const chosen = { proofs: [] };
let latest = 0;

for (const role of ["proof", "headers"]) {
  byId(role).addEventListener("change", () => {
    const files = [...(byId(role).files ?? [])];
    // Otherwise choosing a newer file of the same name would not be noticed.
    byId(role).value = "";
    take(files, (file) => role === "headers" || isTable(file));
  });
}
byId("test-chain").addEventListener("change", () => refresh());
byId("forget").addEventListener("click", () => {
  chosen.headers = undefined;
  byId("headers").focus();
  refresh();
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  take([...(event.dataTransfer?.files ?? [])], isTable);
});

/** @param {File} file */
const isTable = (file) => /\.[ct]sv$/i.test(file.name);

/**
 * A table that holds no headers gets a message and is not kept, so it stands in the way of no proof.
 * @param {File[]} files @param {(file: File) => boolean} isForHeaders
 */
async function take(files, isForHeaders) {
  // A check that is still running must not show its result for these files.
  latest++;
  const proofs = files.filter((file) => !isForHeaders(file));
  if (proofs.length > 0) chosen.proofs = proofs;
  byId("result").replaceChildren(element("p", "subject", "Checking…"));
  const strays = [];
  for (const file of files.filter(isForHeaders)) {
    const read = async (/** @type {boolean} */ mainnet) => readChain(decode(await contents(file)), mainnet);
    try {
      await read(true).catch(() => read(false));
      chosen.headers = file;
    } catch (error) {
      const cause = error instanceof Malformed ? error.message : String(error);
      const why = `It is neither a proof nor a table of block headers: ${cause}. A proof is a .json file.`;
      strays.push(banner("unreadable", "This file was not used", [why], file));
    }
  }
  await refresh(strays);
}

/** @param {HTMLElement[]} messages What to show above the results. */
async function refresh(messages = []) {
  const turn = ++latest;
  const { proofs, headers } = chosen;
  byId("headers-name").textContent = legible(headers?.name ?? "");
  byId("forget").hidden = !headers;
  if (headers) byId("own").setAttribute("open", "");
  const results = [...messages];
  for (const proof of proofs.slice(0, MAX_PROOFS)) {
    results.push(element("article", "", ...(await resultOf(proof, headers, !byId("test-chain").checked))));
  }
  if (proofs.length > MAX_PROOFS)
    results.push(element("p", "subject", `Only the first ${MAX_PROOFS} of ${proofs.length} files were checked.`));
  if (turn !== latest) return;
  byId("result").replaceChildren(...results);
  byId("result").querySelector("header")?.scrollIntoView({ block: "nearest" });
}

/** @param {File} proof @param {File | undefined} headers @param {boolean} mainnet */
async function resultOf(proof, headers, mainnet) {
  let reading = headers;
  try {
    const own = headers && (await readChain(decode(await contents(headers)), mainnet));
    reading = proof;
    const result = await checkProof(await contents(proof), { mainnet, own, now: Date.now() / 1000 });
    return report(result, proof, mainnet);
  } catch (error) {
    const kind =
      reading === proof ? "a Foreseal proof" : mainnet ? "Bitcoin's headers" : "a test chain's headers";
    const why =
      error instanceof Malformed
        ? `The file cannot be read as ${kind}: ${error.message}.`
        : `This browser could not finish the check. It needs WebCrypto with Ed25519, and a page opened as a file or over HTTPS. (${error})`;
    const advice = reading === proof ? [] : ["Below, say whether the headers are a test chain's, or remove them."];
    return [banner("unreadable", "Not checked", [why, ...advice], reading ?? proof)];
  }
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
  const word = mainnet
    ? `${verdict[0].toUpperCase()}${verdict.slice(1)}.`
    : `On a test chain: ${verdict}. A test chain proves nothing about real time.`;
  const attested = result.findings.some((finding) => finding.grade === "attested");
  const lines =
    verdict === "verified"
      ? [`${word} ${result.meaning}${attested ? " Part of this is only attested, as explained below." : ""}`]
      : [`${word} ${MEANINGS[verdict]}`];
  const advice = verdict === "failed" ? ADVICE.failed : (result.advice ?? (verdict === "incomplete" && ADVICE.incomplete));
  if (advice) lines.push(`What to do: ${advice}`);
  const parts = [banner(verdict, headline(result), lines, file)];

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

/** The answer to the question that a reader came with. @param {Result} result */
function headline(result) {
  const { verdict } = result;
  if (!result.claims.includes("timely"))
    return verdict === "verified" ? "This is evidence of misconduct" : "This does not show misconduct";
  if (result.standing("intact").grade === "unproven") return "This page cannot check this file";
  const { grade } = result.standing("timely");
  if (verdict !== "verified" || !grade) return "The forecast is not shown to predate its answer";
  return `The forecast is shown to predate its answer${grade === "proven" ? "" : ", partly on somebody's word"}`;
}

/** @param {string} tone @param {string} title @param {string[]} lines @param {File} file */
const banner = (tone, title, lines, file) =>
  element(
    "header",
    tone,
    element("h2", "", title),
    ...lines.map((line) => element("p", "meaning", line)),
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
