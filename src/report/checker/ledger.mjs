// The `ledger` kind of proof (specs/proof.md).
import { frame, fromBase64, fromHex, sha256, toBase64, toHex } from "./bytes.mjs";
import { checkForecast, describe } from "./forecast.mjs";
import { extendsTree, includes, leafHash, parseCheckpoint, signedBy, verifierKey } from "./log.mjs";
import { Keys, readRecord } from "./records.mjs";
import { Stop, demand, embedded } from "./result.mjs";
import { checkTime } from "./time.mjs";

/** @import { Proof } from "./formats.mjs" */
/** @import { Tree } from "./log.mjs" */
/** @import { Entry, Type } from "./records.mjs" */
/** @import { Result } from "./result.mjs" */
/** @import { Deadline, Trust } from "./time.mjs" */

const MAX_RECORDS = 1000;

/** @param {Result} result @param {Proof<"ledger">} proof @param {Trust} trust */
export async function checkLedger(result, proof, trust) {
  if (proof.records.length > MAX_RECORDS)
    throw new Stop("intact", "unproven", `This page reads at most ${MAX_RECORDS} records.`);
  const checkpoint = await embedded("The checkpoint", () => parseCheckpoint(proof.checkpoint));
  const { records, keys } = await readRecords(proof, checkpoint);
  const signed = checkpoint.origin === keys.origin && (await signedBy(checkpoint, keys.origin, keys.logKey));
  demand(signed, "The checkpoint is not signed by the ledger's key.");

  const [subject, ...others] = records.filter(
    (record) => record.type === "submission" || record.type === "sealed",
  );
  demand(subject && others.length === 0, "The proof does not hold exactly one forecast or item.");
  const deadline =
    subject.type === "sealed"
      ? await checkItem(result, proof, subject, keys)
      : await checkSubmission(result, proof, subject, keys, records);

  const { stamped } = proof;
  const older = stamped ? { size: stamped.size, root: fromHex(stamped.root) } : checkpoint;
  const covered = older.size > subject.index && (await extendsTree(checkpoint, older, stamped?.path ?? []));
  demand(covered, "The checkpoint that was timestamped does not cover this record.");
  result.find("intact", "proven", `It is record ${subject.index} of the ledger, under a signed checkpoint.`);
  result.facts.push(["Ledger's key", await verifierKey(keys.origin, keys.logKey)]);
  result.limits.push(
    "That this is the ledger you have in mind. Compare its key with the one that its keeper publishes.",
  );
  const digest = await sha256(`${keys.origin}\n${older.size}\n${toBase64(older.root)}\n`);
  await checkTime(result, stamped?.timestamp, digest, deadline, trust);
}

/**
 * Each record is admitted before the next is read, so that an unknown one cannot hide an earlier fault.
 * @param {Proof<"ledger">} proof @param {Tree} tree
 */
async function readRecords(proof, tree) {
  /** @param {Proof<"ledger">["records"][number]} carried */
  const read = async ({ index, record, path }) => {
    demand(
      await includes(tree, index, await leafHash(record.entry), path),
      `Record ${index} is not the one that the ledger's checkpoint covers.`,
    );
    return readRecord(record, index, `Record ${index}`);
  };
  const [first, ...rest] = proof.records;
  demand(first?.index === 0, "The proof does not start with its ledger's first record.");
  const records = [await read(first)];
  const keys = new Keys(records[0]);
  for (const carried of rest) {
    demand(carried.index > records[records.length - 1].index, "The records are out of order.");
    const record = await read(carried);
    await keys.admit(record);
    records.push(record);
  }
  return { records, keys };
}

/**
 * @param {Result} result @param {Proof<"ledger">} proof @param {Entry<"submission">} subject
 * @param {Keys} keys @param {Entry<Type>[]} records @returns {Promise<Deadline>}
 */
async function checkSubmission(result, proof, subject, keys, records) {
  const { question: id, entrant: name, key } = subject.body;
  const question = records.filter((record) => record.type === "question").find(({ body }) => body.id === id);
  demand(
    proof.secret && !proof.item && question,
    "A forecast needs its question and its secret, and no item.",
  );
  await checkForecast(result, keys.id, question, subject.body, proof.secret);

  const entrant = keys.entrants.get(name);
  demand(
    entrant?.key === key && entrant.since < subject.index,
    `The forecast was not signed with the key that ${name} had in force.`,
    "authored",
  );
  result.meaning = `The key of ${name} signed this forecast, and it existed before the deadline.`;
  if (entrant.house) result.find("authored", "attested", `The operator holds the key of ${name}.`);
  else if (entrant.reissued)
    result.find("authored", "attested", `The operator gave ${name} this key after revoking another.`);
  else result.find("authored", "proven", `The key registered for ${name} signed it.`);

  const manifest = records
    .filter((record) => record.type === "manifest")
    .find(({ body }) => body.question === id);
  if (manifest) {
    const tree = { size: manifest.body.submissions.length + 1, root: fromHex(manifest.body.root) };
    const place = manifest.body.submissions.indexOf(subject.index) + 1;
    demand(
      place > 0 && (await includes(tree, place, subject.hash, proof.manifest_path)),
      "The question's manifest does not list this submission.",
    );
    result.facts.push(["Manifest", "It lists this submission"]);
    if (manifest.index >= (proof.stamped?.size ?? 0))
      result.limits.push("When the manifest was made. No timestamp in this proof covers it.");
  } else {
    demand(proof.manifest_path.length === 0, "The proof has a path into a manifest that it does not hold.");
  }
  result.limits.push(
    "That this is the entrant's only forecast for the question, or the one that counted. The ledger may hold others.",
    "What the proof leaves out, such as a revoked key or an earlier sighting of the answer. An audit of the whole ledger shows that.",
  );

  /** @type {Deadline[]} */
  const deadlines = [{ time: question.body.release, name: "the declared release" }];
  const resolution = records
    .filter((record) => record.type === "resolution")
    .find(({ body }) => body.question === id)?.body;
  if (resolution) {
    result.facts.push(["Operator's answer", describe(resolution.outcome)]);
    const snapshot = records.find((record) => record.index === resolution.snapshot);
    if (resolution.decided !== undefined)
      deadlines.push({ time: resolution.decided, name: "the deciding event" });
    if (snapshot?.type === "snapshot")
      deadlines.push({ time: snapshot.body.poll.fetched, name: "the sighting that the operator's answer names" });
  }
  return deadlines.sort((a, b) => a.time - b.time)[0];
}

/**
 * @param {Result} result @param {Proof<"ledger">} proof @param {Entry<"sealed">} subject @param {Keys} keys
 * @returns {Promise<Deadline | undefined>}
 */
async function checkItem(result, { item, secret, manifest_path }, { body }, keys) {
  demand(
    item && !secret && manifest_path.length === 0,
    "A sealed item needs its content, and no secret or manifest.",
  );
  const content = fromBase64(item.content);
  const hash = await sha256(content);
  const commitment = await sha256(frame("foreseal/item/v1", keys.id, fromHex(item.salt), item.name, hash));
  demand(toHex(commitment) === body.commitment, "The item in the proof is not the one that was sealed.");

  result.find("authored", "proven", "The key of this personal ledger signed it.");
  if (body.question !== undefined) result.facts.push(["Question", body.question]);
  const text = new TextDecoder().decode(content);
  result.facts.push(
    ["Item", item.name],
    ["Content", text.includes("\ufffd") ? `${content.length} bytes that are not text` : text.trim()],
  );
  result.facts.push(["Its SHA-256", toHex(hash)]);
  result.limits.push(
    "That its author sealed no other or later answer to the same question. Their whole track record shows that.",
  );
  if (body.release === undefined) {
    result.meaning =
      "This item was sealed in a personal ledger, and existed by the time below. The answer may have been known by then.";
    result.limits.push("That the item is right, or that it was sealed while the answer was unknown.");
    return undefined;
  }
  result.meaning =
    "This item was sealed in a personal ledger, and existed before the deadline that its author set.";
  result.find("timely", "attested", "Its author chose the release time, so the deadline is their word.");
  return { time: body.release, name: "the release that its author set" };
}
