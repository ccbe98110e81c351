// Carried records, and the keys that they put in force (specs/records.md).
import {
  Malformed,
  bigEndian,
  frame,
  fromBase64,
  sha256,
  toHex,
  usableKey,
  utf8,
  verifies,
} from "./bytes.mjs";
import { BODIES, aReference } from "./formats.mjs";
import { canonical, parseJson } from "./json.mjs";
import { isKeyName, leafHash } from "./log.mjs";
import { Stop, demand, embedded } from "./result.mjs";
import { aCount32, aString, aTime, anId, anObject, optional, within } from "./schema.mjs";

/** @import { Bytes } from "./bytes.mjs" */
/** @import { Body, Carried } from "./formats.mjs" */
/** @typedef {keyof typeof BODIES} Type */
/** @template {Type} T @typedef {{ [K in T]: { type: K, index: number, hash: Bytes, body: Body<K> } }[T]} Entry */
/** @typedef {(holds: boolean, otherwise: string) => void} Rule */

const MAX_BODY_BYTES = 16 * 2 ** 20;
const HAVE_VERSION_2 = ["snapshot", "question", "submission", "resolution", "sealed"];
const MAX_NAME_BYTES = 20_000;
/** The baselines and pools of specs/scoring.md, whose names no entrant may take. */
const DERIVED_IDS = [
  "persistence",
  "trend",
  "ewma",
  "climatology",
  "crowd",
  "ensemble",
  "hybrid",
  "frequency",
  "momentum",
];

/** @param {Carried} carried @param {number} index @param {string} name What messages call it. */
export const readRecord = ({ entry, body }, index, name) =>
  embedded(name, async () => {
    if (utf8(entry).length > 65535) throw new Malformed("it is too long");
    const envelope = anObject(parseJson(entry));
    const [type, version] = [within("type", aString, envelope.type), within("v", aCount32, envelope.v)];
    if (!(version === 1 || (version === 2 && HAVE_VERSION_2.includes(type))) || !Object.hasOwn(BODIES, type)) {
      throw new Stop("intact", "unproven", `${name} is of a type or version that this page does not read.`);
    }
    // Only now, since a later version may be spelled otherwise.
    if (canonical(envelope) !== entry) throw new Malformed("it is not canonical JSON");
    within("time", aTime, envelope.time);
    within("question", optional(anId), envelope.question);
    const spilled = envelope.spill !== undefined;
    if (spilled === (envelope.body !== undefined)) throw new Malformed("it needs either a body or a spill");
    if (spilled !== (body !== undefined)) throw new Malformed("a body goes beside a spill, and only there");
    if (body !== undefined) {
      const spill = within("spill", aReference, envelope.spill);
      if (spill.length > MAX_BODY_BYTES) throw new Malformed("its body is over 16 MiB");
      const matches = spill.length === utf8(body).length && spill.sha256 === toHex(await sha256(body));
      demand(matches, `${name} comes with a body that is not its own.`);
    }
    const typed = BODIES[/** @type {Type} */ (type)](
      body === undefined ? envelope.body : parseCanonical(body),
    );
    const record = /** @type {Entry<Type>} */ ({ type, index, hash: await leafHash(entry), body: typed });
    if (needsVersion2(record) !== (version === 2)) throw new Malformed("its version is not the lowest that fits");
    return record;
  });

/** @param {Entry<Type>} record */
function needsVersion2({ type, body }) {
  if (type === "snapshot") return body.poll.method === "catch-up";
  if (type === "submission") return body.payload.plaintext?.notes !== undefined;
  if (type === "resolution") return body.document !== undefined;
  if (type === "sealed") return body.shape !== undefined || body.feed !== undefined;
  if (type !== "question") return false;
  const { source, hand } = typeof body.oracle === "string" ? {} : body.oracle;
  const isNewer = [source, body.price].some((feed) => feed && (feed.period === undefined || feed.provisional));
  return isNewer || hand !== undefined || body.normalise !== undefined;
}

/** @param {string} text */
function parseCanonical(text) {
  const value = anObject(parseJson(text));
  if (canonical(value) !== text) throw new Malformed("it is not canonical JSON");
  return value;
}

/** The keys that the `ledger`, `log-key`, `entrant` and `key` records so far have put in force. */
export class Keys {
  /** @type {Map<string, { key?: string, held: string[], house: boolean, reissued: boolean, since: number }>} */
  entrants = new Map();

  /** @param {Entry<Type>} first The ledger's first record. */
  constructor(first) {
    demand(first.type === "ledger", "The proof does not start with its ledger's first record.");
    demand(isKeyName(first.body.origin), "The ledger's name is not a valid one.");
    this.id = first.hash;
    this.origin = first.body.origin;
    /** The newest comes first. */
    this.logKeys = [first.body.key];
  }

  get logKey() {
    return fromBase64(this.logKeys[0]);
  }

  /** Takes the next record, and fails the proof if no ledger may hold it there. @param {Entry<Type>} record */
  async admit(record) {
    /** @type {Rule} */
    const rule = (holds, otherwise) =>
      demand(holds, `Record ${record.index} (${record.type}) breaks the rules of the ledger: ${otherwise}.`);
    rule(record.type !== "ledger", "a ledger starts only once");
    if (record.type === "log-key") await this.#handOver(record, rule);
    else if (record.type === "entrant") this.#register(record, rule);
    else if (record.type === "key") await this.#changeKey(record, rule);
  }

  /** @param {Entry<"log-key">} record @param {Rule} rule */
  async #handOver({ index, body }, rule) {
    const handover = frame("foreseal/log-key/v1", this.id, bigEndian(index, 8), fromBase64(body.key));
    rule(await signs(this.logKeys[0], body.signature, handover), "the old key did not sign it");
    rule(isFresh(body.key, this.logKeys), "the new key is weak, or was used before");
    this.logKeys.unshift(body.key);
  }

  /** @param {Entry<"entrant">} record @param {Rule} rule */
  #register({ index, body: { id, name, key, house } }, rule) {
    // `trim` has another idea of white space: it takes U+FEFF and leaves U+0085.
    rule(/\P{White_Space}/u.test(name), "the name is blank");
    rule(utf8(name).length <= MAX_NAME_BYTES, `the name is over ${MAX_NAME_BYTES} bytes`);
    rule(!this.entrants.has(id), `${id} is already registered`);
    rule(!DERIVED_IDS.includes(id), `${id} is the name of a baseline or a pool`);
    rule(usableKey(fromBase64(key)), "the key is not a usable Ed25519 key");
    rule(house || !this.logKeys.includes(key), "an entrant with the log's key is a house entrant");
    this.entrants.set(id, { key, held: [key], house, reissued: false, since: index });
  }

  /** @param {Entry<"key">} record @param {Rule} rule */
  async #changeKey({ index, body: { entrant: id, key, signature } }, rule) {
    const entrant = this.entrants.get(id);
    if (!entrant) return rule(false, `${id} is not registered`);
    rule(key === undefined || isFresh(key, entrant.held), "the new key is weak, or was used before");
    if (entrant.key === undefined) {
      rule(key !== undefined && signature === undefined, `the key of ${id} is already revoked`);
      entrant.reissued = true;
    } else if (key === undefined) {
      rule(signature === undefined, "a revocation takes no signature");
    } else {
      const rotation = frame("foreseal/key/v1", this.id, id, fromBase64(key));
      const signed = signature !== undefined && (await signs(entrant.key, signature, rotation));
      rule(signed, "the key in force did not sign it");
    }
    Object.assign(entrant, { key, since: index, held: entrant.held.concat(key ?? []) });
  }
}

/** @param {string} key @param {string[]} earlier */
const isFresh = (key, earlier) => !earlier.includes(key) && usableKey(fromBase64(key));

/** @param {string} key @param {string} signature @param {Bytes} message */
const signs = (key, signature, message) => verifies(fromBase64(key), fromBase64(signature), message);
