// By what time some bytes existed (specs/time.md, sections 3 and 4; specs/proof.md, "Parts").
import { brokenRule, medianTime, readHeader } from "./bitcoin.mjs";
import { fromBase64, same } from "./bytes.mjs";
import { readOts } from "./ots.mjs";
import { GRADES, demand, embedded, moment } from "./result.mjs";

/** @import { Chain, Header } from "./bitcoin.mjs" */
/** @import { Bytes } from "./bytes.mjs" */
/** @import { Timestamp } from "./formats.mjs" */
/** @import { Attestation } from "./ots.mjs" */
/** @import { Grade, Result } from "./result.mjs" */
/**
 * @typedef {{ mainnet: boolean, own?: Chain, now: number }} Trust What the user supplies, never the proof.
 * @typedef {{ time: number, name: string }} Deadline
 * @typedef {{ grade: Grade, message: string, run?: Header[] }} Judgement
 */

const HOUR = 3600;
const FULL_RUN = 11;
const MIN_WORK_BITS = 76;
const MAX_RUNS = 128;

/**
 * Grades `timely`. With a bound and no deadline, the claim is not made.
 * @param {Result} result @param {Timestamp | undefined} timestamp @param {Bytes} digest Of the stamped bytes.
 * @param {Deadline | undefined} deadline @param {Trust} trust
 */
export async function checkTime(result, timestamp, digest, deadline, trust) {
  /** @param {string} message @param {string} [advice] */
  const unproven = (message, advice) => {
    result.advice ??= advice;
    result.find("timely", "unproven", message);
  };
  if (deadline) {
    result.facts.push(["Deadline", `${moment(deadline.time)}, ${deadline.name}`]);
    result.limits.push("That the answer is right, or that it was not known before the deadline.");
  }
  if (!timestamp)
    return unproven("The proof has no Bitcoin timestamp.", "Get a new proof once the forecast has been stamped.");
  const ots = await embedded("The timestamp", () => readOts(fromBase64(timestamp.ots)), "timely");
  demand(same(ots.digest, digest), "The timestamp is that of something else.", "timely");
  if (ots.blocks.length === 0) {
    if (ots.pending)
      return unproven(
        "The timestamp has not reached Bitcoin yet.",
        "Get a new proof in a few hours, when its timestamp has reached Bitcoin.",
      );
    return unproven("The timestamp names no Bitcoin block.");
  }
  if (ots.blocks.some((block) => block.opaque)) {
    return unproven(
      "The timestamp uses RIPEMD-160 or Keccak, which this page cannot compute. Use foreseal check.",
    );
  }
  if (timestamp.headers.length > MAX_RUNS)
    return unproven(`This page reads at most ${MAX_RUNS} runs of headers.`);

  /** @type {Header[][]} */
  const runs = [];
  for (const { height, headers } of timestamp.headers.filter((run) => run.headers.length > 0)) {
    runs.push(await Promise.all(headers.slice(0, FULL_RUN).map((hex, at) => readHeader(height + at, hex))));
  }
  const heights = [...new Set(ots.blocks.map((block) => block.height))].sort((a, b) => a - b);
  const judged = heights.map((height) => judge(height, ots.blocks, runs, trust));
  const { grade, message, run } = judged.sort((a, b) => GRADES.indexOf(b.grade) - GRADES.indexOf(a.grade))[0];
  if (!run) {
    result.advice ??= "Add block headers that you trust below. For real Bitcoin, foreseal check --online fetches them.";
    return result.find("timely", grade, message);
  }

  const [{ height, hash, root }, bound] = [run[0], boundOf(run)];
  if (!ots.blocks.some((block) => block.height === height && same(block.message, root) && !block.weak)) {
    return unproven("The timestamp rests on SHA-1, so it could have been prepared to fit two files.");
  }
  if (timestamp.headers.some((each) => !heights.includes(each.height))) {
    return unproven("The proof carries headers of a block that its timestamp does not name.");
  }
  if (runs.flat().some((header) => (trust.own?.get(header.height) ?? header).hash !== header.hash)) {
    return unproven("The proof carries block headers that differ from yours.");
  }

  result.block = { height, hash, bound };
  const rule =
    run.length === FULL_RUN
      ? "the median time of eleven blocks, plus an hour"
      : "the block's own time, plus four hours";
  result.facts.push(["Existed by", `${moment(bound)}, ${rule}`]);
  if (!deadline) {
    const exemption = "It names no release time, so it does not claim to be on time.";
    result.advice = "Compare the time by which it existed, below, with when you know the answer came out.";
    result.exemptions.set("timely", `${exemption} It existed by ${moment(bound)}. ${message}`);
    return;
  }
  if (bound >= deadline.time) {
    return unproven(
      `It is only shown to have existed by ${moment(bound)}, which is not before ${deadline.name}. It may still have been on time.`,
      "Ask its author for a proof with an earlier timestamp. Without one, its timing is their word.",
    );
  }
  const lead = `${((deadline.time - bound) / HOUR).toFixed(1)} hours before ${deadline.name}`;
  return result.find("timely", grade, `It existed by ${moment(bound)}, ${lead}. ${message}`);
}

/** @param {number} height @param {Attestation[]} blocks @param {Header[][]} runs @param {Trust} trust @returns {Judgement} */
function judge(height, blocks, runs, { mainnet, own, now }) {
  const messages = blocks.filter((block) => block.height === height).map((block) => block.message);
  /** @param {Header} header */
  const matches = (header) => messages.some((message) => same(message, header.root));
  /** @param {Header} header */
  const future = (header) => header.time > now + 2 * HOUR;
  /** @type {Judgement} */
  const mismatch = { grade: "failed", message: `The timestamp does not lead to block ${height}.` };
  /** @param {string} message @returns {Judgement} */
  const unproven = (message) => ({ grade: "unproven", message });
  if (!messages.some((message) => message.length === 32)) return mismatch;

  const supplied = runs.filter(([first]) => first.height === height);
  const matching = supplied.filter(([first]) => matches(first));
  const worked = matching.filter((run) => {
    const times = run.map((header) => header.time);
    const heavy = run.every((header) => header.work >= MIN_WORK_BITS && !future(header));
    return mainnet && heavy && !brokenRule(run, true) && Math.max(...times) - Math.min(...times) <= 24 * HOUR;
  });

  const mine = own?.get(height);
  if (mine && !matches(mine)) {
    return worked.length
      ? unproven(`The timestamp leads to a block ${height} that is not yours. It probably lost a race.`)
      : mismatch;
  }
  if (mine) {
    const run = [];
    for (
      let next = own?.get(height);
      next && !future(next) && run.length < FULL_RUN;
      next = own?.get(next.height + 1)
    )
      run.push(next);
    if (run.length === 0)
      return unproven(`Your block ${height} is dated in the future. Is this device's clock right?`);
    return { grade: "proven", message: "That goes by your own block headers.", run };
  }
  if (supplied.length === 0)
    return unproven(`The header of block ${height} is not in the proof. Add your own headers below.`);
  if (matching.length === 0)
    return unproven(`The header that the proof carries for block ${height} is not the timestamp's.`);
  if (worked.length === 0) {
    if (!mainnet)
      return unproven(
        `Anyone can make the headers of a test chain, so block ${height} counts only in a file of your own.`,
      );
    return unproven(
      `The headers carried for block ${height} do not show the work of real Bitcoin blocks. They may be a test chain's.`,
    );
  }
  worked.sort(
    (a, b) => Number(b.length === FULL_RUN) - Number(a.length === FULL_RUN) || boundOf(b) - boundOf(a),
  );
  return {
    grade: "attested",
    message: "That goes by headers in the proof itself, which show real work.",
    run: worked[0],
  };
}

/** @param {Header[]} run */
const boundOf = (run) => (run.length === FULL_RUN ? medianTime(run) + HOUR : run[0].time + 4 * HOUR);
