// The members of a proof file (specs/proof.md) and of the records that it carries (specs/records.md).
import { aBoolean, aCount, aCount32, aDay, aDecimal, aHash, aHeader, aKey, aSignature } from "./schema.mjs";
import { aString, aTime, anId, anObject, listOf, mapOf, oneOf, optional, pairOf } from "./schema.mjs";
import { someBytes, struct, such, variant } from "./schema.mjs";

export const aReference = struct({ length: aCount, sha256: aHash });
const aPath = listOf(aHash);

const aDistribution = variant({
  normal: struct({ mean: aDecimal, sd: aDecimal }),
  quantiles: listOf(pairOf(aDecimal, aDecimal)),
});
const aForecast = variant({
  number: aDistribution,
  profile: mapOf(aDistribution),
  ranking: listOf(aString),
  probability: aDecimal,
  date: aDay,
});
const anAnswer = variant({
  number: aDecimal,
  profile: mapOf(aDecimal),
  ranking: listOf(aString),
  binary: aBoolean,
  date: aDay,
});
const aSecret = struct({ forecast: aForecast, notes: optional(aString), salt: aHash });

const aFeed = struct({
  source: anId,
  version: aHash,
  period: optional(aString),
  provisional: optional(listOf(aString)),
  threshold: optional(struct({ yes_from: aDecimal, no_up_to: optional(aDecimal) })),
});
const aCompoundShape = variant({
  profile: listOf(aString),
  ranking: struct({ length: aCount, items: optional(listOf(aString)) }),
});
/** @param {unknown} value */
const aShape = (value) =>
  typeof value === "string" ? oneOf("number", "binary", "date")(value) : aCompoundShape(value);
const aCompoundOracle = variant({
  source: aFeed,
  key: struct({ id: anId, cutoff: aDay, window_days: optional(aCount32) }),
  hand: struct({ source: optional(anId) }),
});

const aChain = struct({
  public_key: aString,
  genesis_time: aTime,
  period: aCount32,
  group_hash: aHash,
  beacon_id: aString,
});

const aSubmission = struct({
  question: anId,
  question_hash: aHash,
  entrant: anId,
  sequence: aCount32,
  commitment: aHash,
  payload: variant({ ciphertext: someBytes, plaintext: aSecret }),
  key: aKey,
  signature: aSignature,
});

/** The body of each type of record that a proof has a use for. */
export const BODIES = {
  ledger: struct({ origin: aString, key: aKey, nonce: aHash }),
  "log-key": struct({ key: aKey, signature: aSignature }),
  entrant: struct({ id: anId, name: aString, key: aKey, house: aBoolean }),
  key: struct({ entrant: anId, key: optional(aKey), signature: optional(aSignature) }),
  question: struct({
    id: anId,
    season: anId,
    rules: aHash,
    text: aString,
    population: optional(aString),
    unit: optional(aString),
    shape: aShape,
    normalise: optional(oneOf("wikipedia", "caseless")),
    timing: oneOf("scheduled", "open-ended", "retrospective"),
    lock: aTime,
    round: optional(aCount),
    release: aTime,
    resolve_by: aTime,
    short_notice: optional(aString),
    oracle: (value) => (value === "panel" ? value : aCompoundOracle(value)),
    history: optional(struct({ typed: aBoolean, points: listOf(pairOf(aDay, anAnswer)) })),
    price: optional(aFeed),
    drawn_from: optional(aReference),
    tags: mapOf(aString),
  }),
  submission: aSubmission,
  manifest: struct({ question: anId, submissions: listOf(aCount), root: aHash }),
  snapshot: struct({
    poll: struct({
      source: anId,
      url: aString,
      fetched: aTime,
      method: oneOf("live", "file", "backfill", "catch-up"),
      label: optional(aString),
      status: optional(such(aCount, "a status", (status) => status < 2 ** 16)),
      headers: mapOf(aString),
      body: optional(aReference),
      storage: oneOf("public", "private", "none"),
      error: optional(aString),
    }),
    observer: aKey,
    signature: aSignature,
  }),
  resolution: struct({
    question: anId,
    outcome: variant({ answer: anAnswer, annulled: aString }),
    snapshot: optional(aCount),
    decided: optional(aTime),
    detail: optional(aString),
    document: optional(aReference),
  }),
  sealed: struct({
    question: optional(aString),
    release: optional(aTime),
    commitment: aHash,
    timelock: optional(struct({ chain: aChain, round: aCount, ciphertext: aReference })),
    shape: optional(aShape),
    feed: optional(aFeed),
  }),
};

const aCarried = struct({ entry: aString, body: optional(aString) });
const aTimestamp = struct({
  ots: someBytes,
  headers: listOf(struct({ height: aCount32, headers: listOf(aHeader) })),
});

const KINDS = {
  ledger: struct({
    checkpoint: aString,
    records: listOf(struct({ index: aCount, record: aCarried, path: aPath })),
    secret: optional(aSecret),
    item: optional(struct({ salt: aHash, name: aString, content: someBytes })),
    manifest_path: aPath,
    stamped: optional(struct({ size: aCount, root: aHash, path: aPath, timestamp: aTimestamp })),
    attested: optional(struct({ size: aCount, root: aHash, path: aPath, tokens: listOf(someBytes) })),
  }),
  own: struct({
    ledger: aHash,
    question: aCarried,
    submission: aSubmission,
    secret: aSecret,
    timestamp: optional(aTimestamp),
    batch: optional(struct({ size: aCount, root: aHash, index: aCount, path: aPath, tokens: listOf(someBytes) })),
  }),
  ssa: struct({
    forecast: someBytes,
    manifest: someBytes,
    signed: optional(
      pairOf(
        struct({
          body: someBytes,
          entrant: aString,
          key_id: aString,
          request_id: aString,
          signed_at: aString,
          signature: aSignature,
        }),
        aKey,
      ),
    ),
    timestamp: optional(aTimestamp),
    unvouched: struct({ text: aString, release: aTime, answer: optional(aString) }),
  }),
  conflict: struct({ key: aString, first: aString, second: aString, root: aHash, path: aPath }),
  "track-record": anObject,
  entrant: anObject,
};

export const aProofFile = struct({ format: oneOf("foreseal-proof-v1"), proof: variant(KINDS) });

/** @template {keyof typeof KINDS} K @typedef {ReturnType<(typeof KINDS)[K]>} Proof */
/** @template {keyof typeof BODIES} K @typedef {ReturnType<(typeof BODIES)[K]>} Body */
/** @typedef {ReturnType<typeof aCarried>} Carried */
/** @typedef {ReturnType<typeof aSecret>} Secret */
/** @typedef {ReturnType<typeof aTimestamp>} Timestamp */
