// The checker's modules on real proofs and mainnet headers, from the folder that FORESEAL_DATA names.
// Nobody can make a Foreseal proof that ends in an old block, so these start at the timestamp.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { brokenRule, readChain, readHeader } from "../../src/report/checker/bitcoin.mjs";
import { Malformed } from "../../src/report/checker/bytes.mjs";
import { readOts } from "../../src/report/checker/ots.mjs";
import { Result } from "../../src/report/checker/result.mjs";
import { checkTime } from "../../src/report/checker/time.mjs";

assert.ok(process.env.FORESEAL_DATA, "set FORESEAL_DATA to the folder that holds ots/ and bitcoin/");
const read = (name) => readFileSync(join(process.env.FORESEAL_DATA, name));
const rows = (name) =>
  String(read(name))
    .trim()
    .split(/\r?\n/)
    .slice(1)
    .map((line) => line.split(","));
const raw = read("bitcoin/mainnet-822528-830592.bin")
  .toString("hex")
  .match(/.{160}/g);
const run = (height, count) => raw.slice(height - 822528, height - 822528 + count);

const DISTANT = { time: 2e9, name: "the release" };

async function judge(name, headers, { own, now = 2e9, deadline = DISTANT } = {}) {
  const [result, file] = [new Result(), read(`ots/${name}`)];
  const { digest } = await readOts(new Uint8Array(file));
  await checkTime(result, { ots: file.toString("base64"), headers }, digest, deadline, {
    mainnet: true,
    own,
    now,
  });
  return { ...result.standing("timely"), ...result.block };
}

test("carried headers with real work attest, and nothing less does", async () => {
  const coinbase = (headers, options) =>
    judge("derived/coinbase-830000.bin.ots", [{ height: 830000, headers }], options);
  const headers = run(830000, 11);
  const times = headers.map((hex) => Buffer.from(hex, "hex").readUInt32LE(68));
  const [full, lone] = [await coinbase(headers), await coinbase(headers.slice(0, 1))];
  assert.deepEqual([full.grade, full.bound], ["attested", times.toSorted()[5] + 3600]);
  assert.deepEqual([lone.grade, lone.bound], ["attested", times[0] + 4 * 3600]);
  assert.equal(full.hash, Buffer.from(headers[1], "hex").subarray(4, 36).reverse().toString("hex"));

  const undated = await coinbase(headers, { deadline: null });
  assert.deepEqual([undated.grade, undated.bound], [undefined, full.bound]);
  assert.match(undated.message, /headers in the proof itself/);

  const backdated = headers.with(10, `${headers[10].slice(0, 136)}00000060${headers[10].slice(144)}`);
  for (const forged of [
    backdated,
    headers.toSpliced(5, 1),
    run(830001, 11),
    [`${headers[0].slice(0, 152)}00000000`],
  ]) {
    assert.equal((await coinbase(forged)).grade, "unproven");
  }
  assert.equal((await coinbase(headers, { now: times[0] - 3 * 3600 })).grade, "unproven");
  assert.equal(
    (await coinbase(headers, { deadline: { time: full.bound, name: "the release" } })).grade,
    "unproven",
  );
  const recent = rows("bitcoin/recent.csv")
    .slice(0, 11)
    .map(([, hex]) => hex);
  assert.equal(
    (await judge("reference/gdp2q25-2nd.pdf.ots", [{ height: 912095, headers: recent }])).grade,
    "attested",
  );
  const [height, old] = rows("ots/headers.csv").find(([each]) => each === "523364");
  assert.match(
    (await judge("reference/osdsp.txt.ots", [{ height: Number(height), headers: [old] }])).message,
    /do not show the work/,
  );
});

test("real proofs read as the reference library reads them", async () => {
  const own = await readChain(String(read("ots/headers.csv")), true);
  let proven = 0;
  for (const [name, , , digest, attestations, verdict, height] of rows("ots/expected.csv")) {
    const reading = readOts(new Uint8Array(read(`ots/${name}`)));
    if (verdict === "malformed") {
      await assert.rejects(reading, Malformed, name);
      continue;
    }
    const ots = await reading;
    assert.equal(Buffer.from(ots.digest).toString("hex"), digest, name);
    assert.deepEqual(
      ots.blocks.map((block) => `bitcoin:${block.height}`).sort(),
      attestations.match(/bitcoin:\d+/g) ?? [],
      name,
    );
    const judged = await judge(name, [], { own });
    const computable = ots.blocks.every((block) => !block.weak && !block.opaque);
    assert.equal(
      judged.grade,
      (computable && { verified: "proven", merkle_mismatch: "failed" }[verdict]) || "unproven",
      name,
    );
    if (judged.grade !== "proven") continue;
    assert.equal(judged.height, Number(height), name);
    proven++;
  }
  assert.ok(proven >= 4);
});

test("real headers pass every rule, and not at another height", async () => {
  const chain = (first, hexes) => Promise.all(hexes.map((hex, at) => readHeader(first + at, hex)));
  assert.equal(brokenRule(await chain(822528, raw), true), undefined);
  for (const name of ["retarget-boundaries", "recent"])
    assert.ok((await readChain(String(read(`bitcoin/${name}.csv`)), true)).size > 11);
  assert.match(brokenRule(await chain(824000, run(824001, 1)), true), /not Bitcoin's/);
  assert.match(brokenRule(await chain(824541, run(824540, 11)), true), /wrong difficulty/);
});
