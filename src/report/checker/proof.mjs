// A second checker of proof files, written from specs/ alone. It starts here.
import { decode, fromBase64, fromHex, sha256, same, toHex, utf8, verifies } from "./bytes.mjs";
import { checkForecast } from "./forecast.mjs";
import { aProofFile } from "./formats.mjs";
import { canonical, parseJson, pythonJson } from "./json.mjs";
import { checkLedger } from "./ledger.mjs";
import { extendsTree, parseCheckpoint, parseVerifierKey, signedBy } from "./log.mjs";
import { readRecord } from "./records.mjs";
import { Result, Stop, demand, embedded } from "./result.mjs";
import { anObject } from "./schema.mjs";
import { checkTime } from "./time.mjs";

/** @import { Bytes } from "./bytes.mjs" */
/** @import { Proof } from "./formats.mjs" */
/** @import { Trust } from "./time.mjs" */

/** Throws `Malformed` for a file that does not parse. @param {Bytes} file @param {Trust} trust */
export async function checkProof(file, trust) {
  const { ledger, own, ssa, conflict } = aProofFile(parseJson(decode(file))).proof;
  const result = new Result();
  try {
    if (conflict) await checkConflict(result, conflict);
    else if (ledger) await checkLedger(result, ledger, trust);
    else if (own) await checkOwn(result, own, trust);
    else if (ssa) await checkSsa(result, ssa, trust);
    else
      throw new Stop(
        "intact",
        "unproven",
        "This is a whole track record or season, which this page does not check. Use foreseal check.",
      );
    if (ledger?.attested || own?.batch) tellOfTokens(result);
  } catch (error) {
    if (!(error instanceof Stop)) throw error;
    // What was gathered so far came from a file that cannot be relied on.
    return Object.assign(new Result(), { claims: result.claims, findings: [error.finding] });
  }
  return result;
}

/** A token could show what Bitcoin does not, so the reader must know that none was looked at. @param {Result} result */
function tellOfTokens(result) {
  result.limits.push("Anything about its RFC 3161 token, which this page does not verify. foreseal check does.");
  const timely = result.standing("timely");
  if (timely.grade !== "unproven") return;
  timely.message += " It also has an authority's token, which this page does not verify.";
  result.advice = `Run foreseal check, which reads its token too. ${result.advice ?? ""}`;
}

/** @param {Result} result @param {Proof<"own">} proof @param {Trust} trust */
async function checkOwn(result, { ledger, question, submission, secret, timestamp }, trust) {
  const record = await readRecord(question, 0, "The question");
  demand(record.type === "question", "The proof holds no question.");
  await checkForecast(result, fromHex(ledger), record, submission, secret);
  result.find("intact", "proven", "The forecast and the question are the ones that were sealed.");
  result.find("authored", "proven", `The key below signed it as ${submission.entrant}.`);
  result.find("timely", "attested", "The prover chose the question, so the deadline is their word.");
  result.meaning = `A key signed this forecast as ${submission.entrant}, and it existed before the deadline that the file states.`;
  result.facts.push(["Ledger's id", ledger]);
  result.limits.push(
    "That any arena asked this question or took this forecast. The entrant made the proof alone, deadline included.",
    "That the entrant timestamped no other forecast for the same question.",
  );
  const deadline = { time: record.body.release, name: "the release that the file states" };
  await checkTime(result, timestamp, await sha256(canonical(submission)), deadline, trust);
}

/** @param {Result} result @param {Proof<"ssa">} proof @param {Trust} trust */
async function checkSsa(result, proof, trust) {
  /** @param {string} name @param {string} base64 */
  const read = (name, base64) =>
    embedded(name, async () => {
      const value = anObject(parseJson(decode(fromBase64(base64))));
      return { value, hash: toHex(await sha256(pythonJson(value))) };
    });
  const [forecast, manifest] = [
    await read("The forecast", proof.forecast),
    await read("The manifest", proof.manifest),
  ];
  const { entrant, round_id: round, ...stated } = forecast.value;
  const listed = await embedded("The manifest", () => anObject(manifest.value.forecasts));
  demand(
    typeof round === "string" && round === manifest.value.round_id,
    "The manifest is that of another round.",
  );
  demand(
    typeof entrant === "string" && listed[entrant] === forecast.hash,
    "The manifest does not list this forecast.",
  );
  result.find("intact", "proven", "The round's manifest lists this forecast.");
  result.meaning = `A timestamped manifest lists this forecast under ${entrant}. It existed before the release that the file states.`;
  result.facts.push(["Round", round], ["Forecast", pythonJson(stated)], ["Entrant", entrant]);

  if (proof.signed) {
    const [{ body, signature, ...headers }, key] = proof.signed;
    const request = {
      protocol: "ssa-signed-forecast-v1",
      method: "POST",
      path: "/api/v1/forecasts",
      audience: "ssa-production-v1",
    };
    const message = pythonJson({
      ...request,
      ...headers,
      body_sha256: toHex(await sha256(fromBase64(body))),
    });
    demand(
      await verifies(fromBase64(key), fromBase64(signature), utf8(message)),
      "The forecast's signature does not verify.",
      "authored",
    );
    const mine =
      headers.entrant === entrant && (await read("The signed request", body)).hash === forecast.hash;
    demand(mine, "The signature is that of another forecast.", "authored");
    result.find("authored", "attested", `The key below signed it as ${entrant}, on this file's own word.`);
    result.facts.push(["Entrant's key", key]);
    result.limits.push(
      "Who holds the entrant's key. Anybody could have added this signature, so compare the key with the arena's.",
    );
  } else {
    result.find("authored", "attested", `It is not signed, so that ${entrant} made it is the arena's word.`);
  }

  const [{ text, release, answer }, digest] = [proof.unvouched, await sha256(fromBase64(proof.manifest))];
  result.facts.push(["Manifest's SHA-256", toHex(digest)]);
  result.limits.push(
    "That this manifest is the one that the Social Simulation Arena published. Compare it with the arena's.",
    `That the question was “${text}”${answer === undefined ? "" : `, or that the answer was ${answer}`}.`,
  );
  result.find(
    "timely",
    "attested",
    "The arena does not timestamp its release times, so the deadline is this file's own word.",
  );
  await checkTime(
    result,
    proof.timestamp,
    digest,
    { time: release, name: "the release that the file states" },
    trust,
  );
}

/** @param {Result} result @param {Proof<"conflict">} proof */
async function checkConflict(result, proof) {
  result.claims = ["intact"];
  const { name, key } = await parseVerifierKey(proof.key);
  const [first, second] = await embedded("A checkpoint", () =>
    [proof.first, proof.second].map(parseCheckpoint),
  );
  demand(first.origin === second.origin, "The checkpoints are those of two ledgers.");
  demand(
    (await signedBy(first, name, key)) && (await signedBy(second, name, key)),
    "The key did not sign both checkpoints.",
  );
  const root = fromHex(proof.root);
  const differ =
    !same(root, first.root) && (await extendsTree(second, { size: first.size, root }, proof.path));
  demand(differ, "The file does not show that the two checkpoints contradict each other.");
  result.meaning =
    "This is evidence of misconduct: one key signed two histories of a ledger, which cannot both be true.";
  result.find(
    "intact",
    "proven",
    `Both checkpoints are signed, and they differ within the first ${first.size} records.`,
  );
  result.facts.push(["Ledger", first.origin], ["Ledger's key", proof.key]);
  result.limits.push(
    "Whose key this is. Compare it with the one that the ledger's keeper publishes.",
    "Which history is the true one.",
  );
}
