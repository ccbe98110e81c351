// Forgeries: by somebody who edits a file, and by an operator who holds the keys and signs afresh.
import { createHash, generateKeyPairSync, sign } from "node:crypto";

/** @import { Case } from "./checker.made.mjs" */

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const [hex, base64] = ["hex", "base64"].map((spelling) => (text) => Buffer.from(text, spelling));
const number = (value, width) => hex(value.toString(16).padStart(2 * width, "0"));
const frame = (...parts) => bytes(...parts.flatMap((part) => [number(bytes(part).length, 8), part]));
const sorted = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
const canonical = (value) => JSON.stringify(value, sorted);
const proofFile = (proof) => ({ format: "foreseal-proof-v1", proof });

export const sha256 = (...parts) =>
  createHash("sha256")
    .update(bytes(...parts))
    .digest();

export function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const key = publicKey.export({ format: "der", type: "spki" }).subarray(-32).toString("base64");
  return { key, sign: (message) => sign(null, bytes(message), privateKey).toString("base64") };
}

/** Copies of a JSON value with each member in turn changed, left out or added. @returns {Generator<[string, unknown]>} */
function* edits(value, place = "") {
  if (typeof value === "number") yield [`${place} + 1`, value + 1];
  if (typeof value === "boolean") yield [`${place} negated`, !value];
  if (typeof value === "string") {
    const middle = value.length >> 1;
    yield [
      `${place} changed`,
      value.slice(0, middle) + (value[middle] === "1" ? "2" : "1") + value.slice(middle + 1),
    ];
  }
  if (typeof value !== "object" || value === null) return;
  const list = Array.isArray(value);
  yield [`${place} with more`, list ? [...value, value.at(-1) ?? "00".repeat(32)] : { ...value, more: 1 }];
  for (const [name, member] of Object.entries(value)) {
    // The hashes of a path, and the headers of a run, are all read alike.
    if (list && typeof member === "string" && member.length >= 64 && name > 0 && name < value.length - 1)
      continue;
    const put = (changed) => Object.assign(list ? [...value] : { ...value }, { [name]: changed });
    yield [`${place}/${name} left out`, list ? value.toSpliced(name, 1) : put(undefined)];
    for (const [what, changed] of edits(member, `${place}/${name}`)) yield [what, put(changed)];
  }
}

/** Edits that take evidence away or repeat it, or touch what the proof does not vouch for. */
const HARMLESS = /(records\/[56]|item|secret|signed|headers\/(0|10)) left out|headers with more|unvouched\//;

/** @param {Case} honest @returns {Case[]} */
export const edited = ({ name, file, headers }) =>
  [...edits(file)].map(([what, changed]) => ({
    name: `${name}: ${what}`,
    file: changed,
    headers,
    forged: !HARMLESS.test(what),
  }));

// A small ledger, written from the specs. Each step can be bent.

const leaf = (entry) => sha256([0], entry);
const split = (size) => 2 ** Math.ceil(Math.log2(size) - 1);
const halves = (leaves) => [leaves.slice(0, split(leaves.length)), leaves.slice(split(leaves.length))];
const root = (leaves) => (leaves.length === 1 ? leaves[0] : sha256([1], ...halves(leaves).map(root)));

function inclusion(leaves, index) {
  if (leaves.length === 1) return [];
  const [left, right] = halves(leaves);
  if (index < left.length) return [...inclusion(left, index), root(right).toString("hex")];
  return [...inclusion(right, index - left.length), root(left).toString("hex")];
}

function consistency(leaves, size, whole = true) {
  if (size === leaves.length) return whole ? [] : [root(leaves).toString("hex")];
  const [left, right] = halves(leaves);
  if (size <= left.length) return [...consistency(left, size, whole), root(right).toString("hex")];
  return [...consistency(right, size - left.length, false), root(left).toString("hex")];
}

const ORIGIN = "example.org/forged";
const [log, nextLog, ada, nextAda] = Array.from({ length: 4 }, newKey);
const keyId = ({ key }) => sha256(`${ORIGIN}\n\x01`, base64(key)).subarray(0, 4);
const noteText = (size, hash, origin = ORIGIN) => `${origin}\n${size}\n${hash.toString("base64")}\n`;
const note = (text, signer) =>
  `${text}\n— ${ORIGIN} ${bytes(keyId(signer), base64(signer.sign(text))).toString("base64")}\n`;

const [START, HOUR] = [1767603600, 3600];
export const FEED = { source: "s", version: "04".repeat(32), period: "2026-01" };
const IDENTITY = bytes([1], Buffer.alloc(31));
/** A key of small order. Without the strict rule, its one signature fits every message. */
const weak = {
  key: IDENTITY.toString("base64"),
  sign: () => bytes(IDENTITY, Buffer.alloc(32)).toString("base64"),
};
/** No point of the curve has y = 2. */
const NO_POINT = bytes([2], Buffer.alloc(31)).toString("base64");
const DERIVED = "persistence trend ewma climatology crowd ensemble hybrid frequency momentum".split(" ");
/** The same signature with the group's order added to S. */
const stretched = (message) => {
  const signature = base64(ada.sign(message));
  const s =
    BigInt(`0x${bytes(signature.subarray(32)).reverse().toString("hex")}`) +
    2n ** 252n +
    27742317777372353535851937790883648493n;
  return bytes(signature.subarray(0, 32), number(s, 32).reverse()).toString("base64");
};

const block = (height) => bytes(hex("000588960d73d71901"), [1, height]);
export const otsFile = (digest, tree) =>
  bytes(hex("004f70656e54696d657374616d7073000050726f6f6600bf89e2e884e892940108"), digest, tree);

/** Headers of a test chain from block 5 on, ten minutes apart. */
function mine(roots, time) {
  let parent = Buffer.alloc(32);
  return roots.map((merkle, step) => {
    for (let nonce = 0; ; nonce++) {
      const header = bytes(
        hex("00000020"),
        parent,
        merkle,
        number(time + 600 * step, 4).reverse(),
        hex("ffff7f20"),
        number(nonce, 4),
      );
      const hash = sha256(sha256(header));
      if (hash[31] >= 0x7f) continue;
      parent = hash;
      return header.toString("hex");
    }
  });
}

/** @returns {{ file: object, headers: string }} */
export function forge({ bend = {}, before, after, signer = ada, logSigner = log, ...options } = {}) {
  const [carried, bodies] = [[], {}];
  const add = (type, body, envelope = {}) => {
    bodies[type] = body = bend[type] ? bend[type](body) : body;
    const text = canonical(body);
    const content =
      options.spill === type
        ? { spill: { length: bytes(text).length, sha256: sha256(text).toString("hex") }, question: body.id }
        : { body };
    const entry = canonical({ ...content, time: START, type, v: 1, ...envelope });
    carried.push({ entry: options.respell?.(entry) ?? entry, body: content.spill && text });
    return leaf(carried.at(-1).entry);
  };
  const id = add("ledger", { origin: ORIGIN, key: log.key, nonce: "01".repeat(32) });
  add("entrant", { id: "ada", name: "Ada", key: ada.key, house: false });
  const times = { lock: START + 24 * HOUR, release: START + 48 * HOUR, resolve_by: START + 96 * HOUR };
  const rest = {
    season: "s1",
    rules: "02".repeat(32),
    text: "Will it?",
    shape: "binary",
    timing: "scheduled",
    oracle: { source: FEED },
    tags: {},
  };
  const question = add("question", { id: "q1", ...times, ...rest });
  const steps = {
    add,
    rotate: (by, to) =>
      add("key", {
        entrant: "ada",
        key: to.key,
        signature: by.sign(frame("foreseal/key/v1", id, "ada", base64(to.key))),
      }),
    handOver: (by, to) =>
      add("log-key", {
        key: to.key,
        signature: by.sign(frame("foreseal/log-key/v1", id, number(carried.length, 8), base64(to.key))),
      }),
    again: (type, change) => add(type, { ...bodies[type], ...change }),
  };
  before?.(steps);

  const secret = { forecast: options.forecast ?? { probability: "0.35" }, salt: "03".repeat(32) };
  const commitment = sha256(
    frame("foreseal/commitment/v1", id, question, "ada", hex(secret.salt), canonical(secret.forecast)),
  );
  const signature = signer.sign(
    frame("foreseal/submission/v1", id, question, "ada", number(1, 4), commitment, ""),
  );
  const hashes = { question_hash: question.toString("hex"), commitment: commitment.toString("hex") };
  const subject = carried.length;
  const counted = [
    question,
    add("submission", {
      question: "q1",
      entrant: "ada",
      sequence: 1,
      ...hashes,
      payload: { plaintext: secret },
      key: signer.key,
      signature,
    }),
  ];
  add("manifest", { question: "q1", submissions: [subject], root: root(counted).toString("hex") });
  const poll = {
    source: "s",
    url: "http://example.org/",
    fetched: times.release,
    method: "live",
    headers: {},
    storage: "none",
  };
  add("snapshot", {
    poll,
    observer: log.key,
    signature: log.sign(frame("foreseal/snapshot/v1", canonical(poll))),
  });
  add("resolution", { question: "q1", outcome: { answer: { binary: true } }, snapshot: carried.length - 1 });
  after?.(steps);

  const leaves = carried.map(({ entry }) => leaf(entry));
  const size = options.stampedSize ?? subject + 2;
  const digest = sha256(
    options.own ? canonical(bodies.submission) : noteText(size, root(leaves.slice(0, size))),
  );
  const roots = options.roots?.(digest) ?? [digest];
  const headers = mine(
    Array.from({ length: options.blocks ?? 11 }, (_, step) => roots[step] ?? sha256([step])),
    options.mined ?? START,
  );
  const timestamp = {
    ots: otsFile(digest, options.tree ?? block(5)).toString("base64"),
    headers: options.runs?.(headers) ?? [{ height: 5, headers }],
  };
  const text = noteText(leaves.length, root(leaves), options.origin) + (options.line ?? "");
  const ledger = {
    checkpoint: note(text, logSigner) + (options.cosigned ?? ""),
    records: carried.map((record, index) => ({ index, record, path: inclusion(leaves, index) })),
    secret,
    manifest_path: inclusion(counted, 1),
    stamped: {
      size,
      root: root(leaves.slice(0, size)).toString("hex"),
      path: consistency(leaves, size),
      timestamp,
    },
  };
  const own = {
    ledger: id.toString("hex"),
    question: carried[2],
    submission: bodies.submission,
    secret,
    timestamp,
  };
  return {
    file: proofFile(options.own ? { own } : { ledger }),
    headers: headers.map((header, step) => `${5 + step},${header}\n`).join(""),
  };
}

/** Each field of each record changed before the operator signs, and each rule broken in turn. @returns {Case[]} */
export function signedAfresh() {
  const set = (type, change) => ({ bend: { [type]: (body) => ({ ...body, ...change }) } });
  const revoke = ({ add }) => add("key", { entrant: "ada" });
  const seen = (fetched) => ({
    bend: { snapshot: (body) => ({ ...body, poll: { ...body.poll, fetched } }) },
  });
  const sha1 = (digest) => sha256(createHash("sha1").update(digest).digest());
  const bound = START + 3000 + HOUR;
  const table = {
    verified: {
      "nothing bent": {},
      "an own proof": { own: true },
      "a spilled question": { spill: "question" },
      "a rotated key": { before: ({ rotate }) => rotate(ada, nextAda), signer: nextAda },
      "a reissued key": {
        before: (steps) => [revoke(steps), steps.add("key", { entrant: "ada", key: nextAda.key })],
        signer: nextAda,
      },
      "a new log key": { after: ({ handOver }) => handOver(log, nextLog), logSigner: nextLog },
      "a further line in the checkpoint": { line: "more\n" },
      "a stranger's signature line": { cosigned: `— stranger ${Buffer.alloc(68).toString("base64")}\n` },
      "an open-ended question": set("question", { timing: "open-ended" }),
      "a scheduled question with a price": set("question", { price: FEED }),
      "a scheduled question for the panel": set("question", { oracle: "panel" }),
      "a release just after the bound": set("question", { release: bound + 1 }),
      "an empty run": { runs: () => [{ height: 5, headers: [] }] },
      "a wrong twelfth header": {
        blocks: 13,
        runs: (headers) => [{ height: 5, headers: headers.toSpliced(11, 1) }],
      },
      "a weak path to a higher block": {
        tree: bytes([0xff], block(5), [0x02, 0x08], block(6)),
        roots: (digest) => [digest, sha1(digest)],
      },
      "a lone block": { blocks: 3 },
      "no carried headers": { runs: () => [] },
      "a wrong path beside a sound one": { tree: bytes([0xff], block(5), [0x08], block(6)) },
      "every plain operation": {
        tree: bytes(hex("f001aaf101bbf2f308"), block(5)),
        roots: (digest) => [sha256(bytes([0xbb], digest, [0xaa]).reverse().toString("hex"))],
      },
    },
    incomplete: {
      "a release at the bound": set("question", { release: bound }),
      "a release inside a lone block's margin": {
        blocks: 3,
        ...set("question", { release: START + 4 * HOUR }),
      },
      "an early sighting": seen(START),
      "an early decision": set("resolution", { decided: START }),
      "a retrospective question": set("question", { timing: "retrospective" }),
      "a record of a new type": { after: ({ add }) => add("novelty", {}) },
      "a record of a new version": { after: ({ add }) => add("key", {}, { v: 2 }) },
      "a block in the future": { mined: 2 ** 32 - 2 ** 16 },
      "a block that nobody has": { tree: block(99), runs: () => [] },
      "headers of another height": {
        runs: (headers) => [
          { height: 5, headers },
          { height: 6, headers: headers.slice(1) },
        ],
      },
      "a path through SHA-1": { tree: bytes([0x02, 0x08], block(5)), roots: (digest) => [sha1(digest)] },
      "a weak path to the lowest block": {
        tree: bytes([0xff, 0x02, 0x08], block(5), block(6)),
        roots: (digest) => [sha1(digest), digest],
      },
      "an empty run of another height": { runs: () => [{ height: 7, headers: [] }] },
      "another chain's block": { tree: hex("0006869a0d73d71b450105"), runs: () => [] },
    },
    failed: {
      "another's key": { signer: nextAda },
      "a rotated-out key": { before: ({ rotate }) => rotate(ada, nextAda) },
      "a key rotated in afterwards": { after: ({ rotate }) => rotate(ada, nextAda), signer: nextAda },
      "a rotation signed by the new key": {
        before: ({ rotate }) => rotate(nextAda, nextAda),
        signer: nextAda,
      },
      "a rotation back": { before: ({ rotate }) => [rotate(ada, nextAda), rotate(nextAda, ada)] },
      "a revoked key": { before: revoke },
      "a key swapped unsigned": {
        before: ({ add }) => add("key", { entrant: "ada", key: nextAda.key }),
        signer: nextAda,
      },
      "an entrant registered twice": {
        before: ({ again }) => again("entrant", { key: nextAda.key }),
        signer: nextAda,
      },
      "the log's key as an entrant's": { ...set("entrant", { key: log.key }), signer: log },
      "a key of small order": { own: true, signer: weak },
      "a log key of small order": { ...set("ledger", { key: weak.key }), logSigner: weak },
      "a stretched signature": { signer: { key: ada.key, sign: stretched } },
      "a log key that took over": { after: ({ handOver }) => handOver(nextLog, nextLog), logSigner: nextLog },
      "a retired log key": { after: ({ handOver }) => handOver(log, nextLog) },
      "another origin": { origin: "example.org/other" },
      "a second ledger record": { after: ({ again }) => again("ledger") },
      "two submissions": { after: ({ again }) => again("submission") },
      "a stamp from before the forecast": { stampedSize: 3 },
      "a manifest without it": set("manifest", { submissions: [] }),
      "a record that is not canonical": { respell: (entry) => entry.replace('"v":1', '"v": 1') },
      "a record with a duplicate key": { respell: (entry) => entry.replace('"v":1', '"v":1,"v":1') },
      "a path to another root": { tree: bytes([0x08], block(5)) },
      "a message that is no root": { tree: bytes([0xf3], block(5)) },
      "a key revoked afterwards": { after: revoke },
      "a key rotated afterwards": { after: ({ rotate }) => rotate(ada, nextAda) },
      "a key that is no point": { own: true, signer: { ...ada, key: NO_POINT } },
      "bytes after the timestamp": { tree: bytes(block(5), [0]) },
      "an unknown operation": { tree: bytes([0x55], block(5)) },
    },
    unreadable: { "a spare zero": { forecast: { probability: "0.350" } } },
    // Only an audit of the whole ledger objects to these.
    unjudged: {
      "a second question of that id": { after: ({ again }) => again("question", { release: START }) },
      "a second manifest": { after: ({ again }) => again("manifest", { submissions: [] }) },
      "a second resolution": { after: ({ again }) => again("resolution", { decided: START }) },
      "a forecast of another shape": { forecast: { date: "2026-01-09" } },
      "a probability above 1": { forecast: { probability: "1.5" } },
      "a negative deviation": {
        ...set("question", { shape: "number" }),
        forecast: { number: { normal: { mean: "1", sd: "-1" } } },
      },
    },
  };
  const cases = Object.entries(table).flatMap(([verdict, rows]) =>
    Object.entries(rows).map(([name, options]) => ({
      name,
      ...forge(options),
      verdict: verdict === "unjudged" ? undefined : verdict,
    })),
  );
  for (const { record } of forge().file.proof.ledger.records) {
    const { type, body } = JSON.parse(record.entry);
    for (const place of [...edits(body)].map(([what]) => what)) {
      cases.push({
        name: `${type}${place}`,
        ...forge({ bend: { [type]: (honest) => new Map(edits(honest)).get(place) } }),
      });
    }
  }
  return cases.concat(conflicts());
}

/** A sound forecast beside records that a ledger may or may not hold. @returns {Case[]} */
export function admissions() {
  const register = ({ add }, change) =>
    add("entrant", { id: "bob", name: "Bob", key: nextAda.key, house: false, ...change });
  const bob = (change) => ({ after: (steps) => register(steps, change) });
  const bobsKeys = (...changes) => ({
    after: (steps) => {
      register(steps);
      for (const change of changes) steps.add("key", { entrant: "bob", ...change });
    },
  });
  const signature = ada.sign("anything");
  const table = {
    verified: {
      "an id that only starts like a derived one": bob({ id: "crowd-2" }),
      "a name of 20,000 bytes": bob({ name: "é".repeat(10_000) }),
      "a name of a byte order mark": bob({ name: "\ufeff" }),
      "a house entrant with the log's key": bob({ key: log.key, house: true }),
      "another entrant's key revoked and reissued": bobsKeys({}, { key: nextLog.key }),
    },
    incomplete: {
      "a new version in another spelling": { after: ({ add }) => add("key", { share: 0.5 }, { v: 2 }) },
    },
    failed: {
      ...Object.fromEntries(DERIVED.map((id) => [`an entrant called ${id}`, bob({ id })])),
      "an empty name": bob({ name: "" }),
      "a name of white space": bob({ name: " \t\n\u0085\u00a0\u3000" }),
      "a name of 20,001 bytes": bob({ name: `${"é".repeat(10_000)}e` }),
      "an entrant's key that is no point": bob({ key: NO_POINT }),
      "an entrant's key of small order": bob({ key: weak.key }),
      "a reissued key that is no point": bobsKeys({}, { key: NO_POINT }),
      "a key revoked twice": bobsKeys({}, {}),
      "a signed revocation": bobsKeys({ signature }),
      "a signed reissue": bobsKeys({}, { key: nextLog.key, signature }),
      "a key of nobody": { after: ({ add }) => add("key", { entrant: "bob" }) },
      "a refused record before an unknown one": {
        after: (steps) => [register(steps, { id: "ada" }), steps.add("novelty", {})],
      },
      "an envelope whose question is no id": {
        after: ({ add }) =>
          add("manifest", { question: "q2", submissions: [], root: "00".repeat(32) }, { question: "Q 2" }),
      },
    },
  };
  return Object.entries(table).flatMap(([verdict, rows]) =>
    Object.entries(rows).map(([name, options]) => ({ name, verdict, ...forge(options) })),
  );
}

/** Evidence against an operator, true and false. @returns {Case[]} */
function conflicts() {
  const [history, rival] = ["abcdefg", "abXdefg"].map((entries) => [...entries].map(leaf));
  const key = `${ORIGIN}+${keyId(log).toString("hex")}+${bytes([1], base64(log.key)).toString("base64")}`;
  const signed = (leaves, origin) =>
    note(noteText(leaves.length, leaves.length ? root(leaves) : sha256(), origin), log);
  const pair = (second, size) => ({
    first: signed(history.slice(0, size)),
    second: signed(second),
    root: root(second.slice(0, size)).toString("hex"),
    path: consistency(second, size),
  });
  return [
    ...[3, 4, 7].map((size) => [`a fork within ${size}`, "verified", pair(rival, size)]),
    ...[1, 4, 7].map((size) => [`one history at ${size}`, "failed", pair(history, size)]),
    ["a fork after the first checkpoint", "failed", pair(rival, 2)],
    ["two origins", "failed", { ...pair(rival, 3), second: signed(rival, "example.org/other") }],
    [
      "a made-up root of the empty tree",
      "failed",
      { first: signed([]), second: signed(history), root: "00".repeat(32), path: [] },
    ],
    [
      "a shorter second checkpoint",
      "failed",
      {
        first: signed(history),
        second: signed(history.slice(0, 4)),
        root: root(history.slice(0, 4)).toString("hex"),
        path: [],
      },
    ],
  ].map(([name, verdict, conflict]) => ({
    name,
    verdict,
    file: proofFile({ conflict: { key, ...conflict } }),
  }));
}
