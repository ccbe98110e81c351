// Honest proofs of every kind, made by the binary against its simulated services on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

import { newKey, sha256 } from "./checker.forged.mjs";
import { foreseal, scratch } from "./support.mjs";

export const MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script>';

/**
 * A proof file, the user's own headers of a test chain if any, and the verdict if it is known.
 * @typedef {{ name: string, file: object | string | Buffer, headers?: string, verdict?: string, forged?: boolean }} Case
 */

/** @returns {Promise<Case[]>} */
export async function honestProofs() {
  const folder = scratch();
  const at = (name) => join(folder, name);
  const write = (name, text) => (
    mkdirSync(dirname(at(name)), { recursive: true }),
    writeFileSync(at(name), text),
    at(name)
  );
  const read = (name) => readFileSync(at(name), "utf8");
  const services = spawn(resolve(process.env.FORESEAL_BIN), [
    "rehearse",
    at("services"),
    "--services",
    "127.0.0.1:0",
  ]);
  try {
    await new Promise((ready, failed) => {
      services.stderr.on("data", (text) => /export FORESEAL_CONFIG/.test(text) && ready());
      services.on("error", failed).on("exit", () => failed(new Error("the simulated services stopped")));
    });
    Object.assign(process.env, {
      FORESEAL_CONFIG: at("services/foreseal.toml"),
      FORESEAL_CLOCK: at("services/clock"),
    });
    // The page verifies no token, so it could not agree with `check` on one that is changed.
    write("services/foreseal.toml", read("services/foreseal.toml").replace(/^authorities.*/, ""));
    const cases = [];
    const prove = (name, verdict, target, ...args) => {
      foreseal(["prove", at(target), ...args, "-o", at("proof.json")], [0, 3]);
      cases.push({ name, verdict, file: JSON.parse(read("proof.json")) });
      return cases.at(-1);
    };

    for (const [preset, ...flags] of [["scheduled"], ["judged", "--open"], ["market"], ["retrospective"]]) {
      foreseal(["rehearse", at(preset), "--preset", preset, "--questions", "3", "--entrants", "3", ...flags]);
      const questions = [...read(`${preset}/questions.toml`).matchAll(/^id = "(.+)"/gm)].map(([, id]) => id);
      for (const [index, question] of questions.entries()) {
        const args = [
          "--policy",
          at(`${preset}/policy.toml`),
          "--question",
          question,
          "--entrant",
          index === 1 ? "bot-2" : "bot-1",
        ];
        const verdict =
          preset === "scheduled" ? "verified" : preset === "retrospective" ? "incomplete" : undefined;
        prove(`${preset} ${index}`, verdict, `${preset}/ledger`, ...args).headers = read(
          `${preset}/headers.csv`,
        );
      }
    }

    // These have records of version 2.
    for (const name of ["hand-answer", "next-release-a-day-late", "final-after-preliminary", "notes-sealed"]) {
      cpSync(new URL(`../vectors/${name}`, import.meta.url), at(name), { recursive: true });
      const args = ["--policy", at(`${name}/policy.toml`), "--question", "q", "--entrant", "ada"];
      prove(name, "verified", `${name}/ledger`, ...args).headers = read(`${name}/headers.csv`);
    }

    const operator = ["--key", at("log.key")];
    foreseal(["init", at("arena"), ...operator, "--origin", "example.org/arena"]);
    foreseal(["season", "start", at("arena"), at("judged/season.toml"), ...operator]);
    foreseal(["season", "ask", at("arena"), at("judged/questions.toml"), ...operator]);
    cpSync(at("arena"), at("fork"), { recursive: true });
    const key = foreseal(["keygen", at("ada.key")]).stdout.trim();
    foreseal(["season", "register", at("arena"), "ada", "--public-key", key, ...operator]);
    foreseal(["season", "register", at("fork"), "eve", "--public-key", key, ...operator]);
    foreseal(["season", "register", at("fork"), "fay", "--house", at("fay.key"), ...operator]);
    foreseal(["mirror", at("arena"), at("copy")]);
    foreseal(["mirror", at("fork"), at("copy"), "--evidence", at("conflict.json")], [1]);
    cases.push({ name: "conflict", verdict: "verified", file: JSON.parse(read("conflict.json")) });

    const personal = ["--ledger", at("personal")];
    foreseal([
      "seal",
      at("arena"),
      "--key",
      at("ada.key"),
      "--question",
      "event-1-1",
      "--answer",
      "0.35",
      "--notes",
      MARKUP,
      "-o",
      at("sealed.json"),
    ]);
    foreseal([
      "solo",
      "seal",
      write("item.txt", MARKUP),
      "--question",
      MARKUP,
      "--release",
      "2026-02-01T00:00:00Z",
      ...personal,
    ]);
    const timelock = ["--until", "2026-03-01", "--policy", at("services/policy.toml")];
    foreseal(["solo", "seal", at("item.txt"), "--question", "undated", ...timelock, ...personal]);
    foreseal([
      "solo",
      "seal",
      at("item.txt"),
      "--question",
      "soon",
      "--release",
      "2026-01-05T10:00:00Z",
      ...personal,
    ]);
    foreseal(["solo", "seal", "--question", "rain", "--answer", "0.8", "--release", "2026-02-01", ...personal]);
    writeCheckout(write);
    const calendar = ["--calendar", `${read("services/url").trim()}/bitcoin`];
    foreseal(["ots", "stamp", at("ssa/stamps/round-1.json"), ...calendar]);

    const proveAll = (suffix, verdict) => [
      prove(`own${suffix}`, verdict, "ada.key.kept", "--question", "event-1-1"),
      prove(`item${suffix}`, verdict, "personal", "--record", "1"),
      prove(`undated item${suffix}`, verdict, "personal", "--question", "undated"),
      prove(`forecast${suffix}`, verdict, "personal", "--question", "rain"),
      prove(`late item${suffix}`, "incomplete", "personal", "--question", "soon"),
      prove(`ssa${suffix}`, verdict, "ssa", "--question", "round-1", "--entrant", "ada"),
      prove(`unsigned ssa${suffix}`, verdict, "ssa", "--question", "round-1", "--entrant", "bob"),
    ];
    const pending = proveAll(", pending", "incomplete");
    write("services/clock", "2026-01-05T15:00:00Z");
    foreseal(["solo", "upgrade", ...personal]);
    foreseal(["ots", "upgrade", at("ssa/stamps/round-1.json.ots"), ...calendar]);
    const anchored = proveAll("", "verified");
    const { timestamp } = anchored[1].file.proof.ledger.stamped;
    const headers = timestamp.headers
      .flatMap((run) => run.headers.map((hex, step) => `${run.height + step},${hex}\n`))
      .join("");
    for (const each of [...pending, ...anchored]) each.headers = headers;
    return cases;
  } finally {
    delete process.env.FORESEAL_CLOCK;
    if (services.kill()) await once(services, "exit");
  }
}

/** A made-up SSA checkout. Its forecasts are spelled as Python would, and then saved otherwise. */
function writeCheckout(write) {
  const spelled = (entrant) =>
    `{"entrant":"${entrant}","notes":{"\\uff5e":[1e-05,1.5e+16,0,-0.0,12345678901234567890123],"\\ud83d\\ude00":"caf\\u00e9\\u007f\\n"},"round_id":"round-1","topline":{"mean":41.0,"sd":1.25}}`;
  const saved = (entrant) =>
    spelled(entrant)
      .replace("1e-05,1.5e+16,0", "0.00001, 15E15, -0")
      .replace("\\u00e9", "é")
      .replace("41.0", "41.00");
  const [lock_at, release_at] = ["2026-01-05T08:00:00Z", "2026-01-09T14:00:00Z"];
  const round = {
    round_id: "round-1",
    question: MARKUP,
    lock_at,
    release_at,
    series: "s",
    tracker: "t",
    unit: "%",
    target_type: "continuous_normal",
  };
  write("ssa/questions/season0.json", JSON.stringify({ season: 0, rounds: [round] }));
  const forecasts = {};
  for (const entrant of ["ada", "bob"]) {
    write(`ssa/forecasts/round-1/${entrant}.json`, saved(entrant));
    forecasts[entrant] = sha256(spelled(entrant)).toString("hex");
  }
  write(
    "ssa/stamps/round-1.json",
    JSON.stringify({ round_id: "round-1", built_at: "2026-01-05T09:00:00Z", lock_at, forecasts }),
  );

  const [ada, timestamp] = [newKey(), "2026-01-05T07:00:00Z"];
  const request = {
    audience: "ssa-production-v1",
    body_sha256: sha256(saved("ada")).toString("hex"),
    entrant: "ada",
    key_id: "k",
    method: "POST",
    path: "/api/v1/forecasts",
    protocol: "ssa-signed-forecast-v1",
    request_id: "r",
    signed_at: timestamp,
  };
  const headers = {
    entrant: "ada",
    "key-id": "k",
    "request-id": "r",
    timestamp,
    signature: ada.sign(JSON.stringify(request)),
  };
  write(
    "ssa/entrants/ada.json",
    JSON.stringify({
      entrant_id: "ada",
      keys: [{ id: "k", alg: "ed25519", public: ada.key, revoked: false }],
    }),
  );
  write(
    "ssa/reveal-receipts/round-1/ada.json",
    JSON.stringify({ body_b64: Buffer.from(saved("ada")).toString("base64"), headers }),
  );
}
