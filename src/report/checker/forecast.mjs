// A signed forecast (specs/sealing.md), and how it reads.
import { bigEndian, frame, fromBase64, fromHex, sha256, toHex, verifies } from "./bytes.mjs";
import { canonical } from "./json.mjs";
import { demand } from "./result.mjs";

/** @import { Bytes } from "./bytes.mjs" */
/** @import { Body, Secret } from "./formats.mjs" */
/** @import { Entry } from "./records.mjs" */
/** @import { Result } from "./result.mjs" */

/**
 * @param {Result} result @param {Bytes} ledger Its id.
 * @param {Entry<"question">} question @param {Body<"submission">} submission @param {Secret} secret
 */
export async function checkForecast(result, ledger, question, submission, secret) {
  const { entrant, payload, key } = submission;
  const named = submission.question === question.body.id && submission.question_hash === toHex(question.hash);
  demand(named, "The forecast was made for another question than the one in the proof.");
  const context = [ledger, question.hash, entrant];
  const hidden = [...context, fromHex(secret.salt), canonical(secret.forecast)];
  const commitment = await sha256(
    secret.notes === undefined
      ? frame("foreseal/commitment/v1", ...hidden)
      : frame("foreseal/commitment/v2", ...hidden, secret.notes),
  );
  demand(
    toHex(commitment) === submission.commitment,
    "The forecast in the proof is not the one that was sealed.",
  );
  const plain = payload.plaintext === undefined || canonical(payload.plaintext) === canonical(secret);
  demand(plain, "The submission states another forecast than the one that was signed.");
  const sequence = bigEndian(submission.sequence, 4);
  const signed = frame(
    "foreseal/submission/v1",
    ...context,
    sequence,
    commitment,
    fromBase64(payload.ciphertext ?? ""),
  );
  demand(
    await verifies(fromBase64(key), fromBase64(submission.signature), signed),
    "The forecast's signature does not verify.",
    "authored",
  );

  result.facts.push(
    ["Question", question.body.text],
    ["Forecast", describe(secret.forecast)],
    ["Entrant", entrant],
    ["Entrant's key", key],
  );
  if (secret.notes !== undefined) result.facts.push(["Notes", secret.notes]);
  result.limits.push("Who holds the entrant's key. Compare it with one that you know.");
  const opens = payload.ciphertext === undefined ? "" : ", or that its timelocked copy opens";
  result.limits.push(`That the forecast is a valid answer to the question${opens}.`);
  checkTiming(result, question.body);
}

/**
 * Lowers `timely` where the answer may have been known before the declared release.
 * @param {Result} result @param {Body<"question">} question
 */
function checkTiming(result, { timing, price, oracle }) {
  /** @param {string} cause */
  const attested = (cause) =>
    result.find("timely", "attested", `${cause}, so when it was decided is the operator's word.`);
  if (timing === "retrospective") {
    result.advice = "Take it as a test of knowledge. No proof can make it a forecast.";
    result.find(
      "timely",
      "unproven",
      "The question is about the past, so no timestamp can show that the forecast came first.",
    );
  } else if (timing === "open-ended") attested("The question is open-ended");
  // Calling these two scheduled does not stop the event from coming early.
  else if (price) attested("The question is a market's");
  else if (oracle === "panel") attested("A panel answers the question");
  else if (oracle.hand) attested("The answer is read by hand");
  else if (oracle.source && oracle.source.period === undefined) attested("The question takes the next release");
}

/** A forecast or an answer, in words. @param {unknown} value @returns {string} */
export function describe(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object" || value === null) return String(value);
  const [[kind, inner]] = Object.entries(value);
  if (kind === "normal") return `${inner.mean} ± ${inner.sd}`;
  if (kind === "quantiles")
    return `quantiles ${inner.map((/** @type {string[]} */ pair) => pair.join(": ")).join(", ")}`;
  if (kind === "profile")
    return Object.entries(inner)
      .map(([cell, each]) => `${cell}: ${describe(each)}`)
      .join("; ");
  if (kind === "ranking")
    return inner
      .map((/** @type {string} */ item, /** @type {number} */ at) => `${at + 1}. ${item}`)
      .join("; ");
  if (kind === "probability") return `a probability of ${inner}`;
  return kind === "annulled" ? `annulled (${inner})` : describe(inner);
}
