// What a check finds, and the verdict that follows (specs/findings.md).
import { Malformed } from "./bytes.mjs";

/** @typedef {"failed" | "unproven" | "attested" | "proven"} Grade */
/** @typedef {"intact" | "authored" | "timely"} Claim */
/** @typedef {{ claim: Claim, grade: Grade, message: string }} Finding */

/** From the worst to the best. @type {Grade[]} */
export const GRADES = ["failed", "unproven", "attested", "proven"];

/** A finding after which nothing else in the file can be relied on. */
export class Stop extends Error {
  /** @param {Claim} claim @param {Grade} grade @param {string} message */
  constructor(claim, grade, message) {
    super(message);
    this.finding = { claim, grade, message };
  }
}

/** @param {unknown} holds @param {string} otherwise @param {Claim} claim @returns {asserts holds} */
export function demand(holds, otherwise, claim = "intact") {
  if (!holds) throw new Stop(claim, "failed", otherwise);
}

/**
 * Reads a part that the file holds as text or bytes. A fault in there fails the proof.
 * @template T @param {string} what @param {() => T | Promise<T>} read @param {Claim} claim
 */
export async function embedded(what, read, claim = "intact") {
  try {
    return await read();
  } catch (error) {
    throw error instanceof Malformed
      ? new Stop(claim, "failed", `${what} is malformed: ${error.message}.`)
      : error;
  }
}

export class Result {
  /** @type {Claim[]} */
  claims = ["intact", "authored", "timely"];
  /** @type {Finding[]} */
  findings = [];
  /** Why the file does not make a claim. Any finding on that claim outweighs this. @type {Map<Claim, string>} */
  exemptions = new Map();
  /** What the file shows, as labels and values. @type {[string, string][]} */
  facts = [];
  /** What it leaves open. @type {string[]} */
  limits = [];
  /** What a verdict of "verified" means for this file. */
  meaning = "";
  /** What a reader can do if the forecast is not shown to predate its answer. @type {string | undefined} */
  advice;
  /** @type {{ height: number, hash: string, bound: number } | undefined} */
  block;

  /** @param {Claim} claim @param {Grade} grade @param {string} message */
  find(claim, grade, message) {
    this.findings.push({ claim, grade, message });
  }

  /**
   * The worst finding for a claim. With none it is unproven, unless it is exempt: then it has no grade.
   * @param {Claim} claim @returns {{ grade?: Grade, message: string }}
   */
  standing(claim) {
    const own = this.findings.filter((finding) => finding.claim === claim);
    own.sort((a, b) => GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade));
    if (own.length > 0) return own[0];
    const exemption = this.exemptions.get(claim);
    return exemption ? { message: exemption } : { grade: "unproven", message: "Not checked." };
  }

  get verdict() {
    const grades = this.claims.map((claim) => this.standing(claim).grade);
    if (grades.includes("failed")) return "failed";
    return grades.includes("unproven") ? "incomplete" : "verified";
  }
}

/** @param {number} time In Unix seconds. */
export const moment = (time) =>
  `${new Date(time * 1000).toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "")} UTC`;
