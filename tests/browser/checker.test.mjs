// The page that `foreseal checker` writes, driven as a person would, and held against `foreseal check`.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { FEED, admissions, edited, forge, signedAfresh } from "./checker.forged.mjs";
import { MARKUP, honestProofs } from "./checker.made.mjs";
import { foreseal, launch, scratch, visit } from "./support.mjs";

const CLAIMS = ["intact", "authored", "timely"];
const folder = scratch();
const checker = join(folder, "checker.html");
let browser, honest;

before(async () => {
  foreseal(["checker", "-o", checker]);
  honest = await honestProofs();
  browser = await launch();
});
after(() => browser?.close());

const named = (name) => honest.find((each) => each.name === name);
const stored = (vector) => ({
  file: readFileSync(new URL(`../vectors/${vector}/proof.json`, import.meta.url)),
});
const bytesOf = (file) => Buffer.from(file.constructor === Object ? JSON.stringify(file) : file);

/** Drops a proof, and a test chain's headers if it has any. Gives the verdict and all that is shown. */
function drop(page, { file, headers }) {
  return page.evaluate(
    async ([proof, headers]) => {
      document.getElementById("forget").click();
      document.getElementById("test-chain").checked = Boolean(headers);
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(
        new File([Uint8Array.from(atob(proof), (each) => each.charCodeAt(0))], "proof.json"),
      );
      if (headers) dataTransfer.items.add(new File([headers], "headers.csv"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      const result = document.getElementById("result");
      if (result.textContent !== "Checking…") throw new Error("the page did not take the file");
      await new Promise((shown) =>
        new MutationObserver((_, observer) => shown(observer.disconnect())).observe(result, {
          childList: true,
        }),
      );
      const grades = [...result.querySelectorAll(".claims li")].map((claim) => claim.className);
      return { verdict: result.querySelector("header").className, grades, text: result.innerText };
    },
    [bytesOf(file).toString("base64"), headers],
  );
}

function check({ file, headers }) {
  writeFileSync(join(folder, "proof.json"), bytesOf(file));
  writeFileSync(join(folder, "headers.csv"), headers ?? "");
  const chain = headers ? ["--network", "regtest", "--headers", join(folder, "headers.csv")] : [];
  const { status, stdout } = foreseal(
    ["check", join(folder, "proof.json"), "--json", ...chain],
    [0, 1, 2, 3],
  );
  return status === 2 ? { verdict: "unreadable" } : JSON.parse(stdout);
}

/** Both must give one verdict, and the expected one if there is one; if verified, also one bound and the same grades. */
async function agree(context, cases) {
  const [disputes, counts] = [[], {}];
  await visit(browser, checker, async (page) => {
    for (const each of cases) {
      const [shown, report] = [await drop(page, each), check(each)];
      counts[shown.verdict] = (counts[shown.verdict] ?? 0) + 1;
      let same = shown.verdict === report.verdict && shown.verdict === (each.verdict ?? shown.verdict);
      if (same && shown.verdict === "verified") {
        same =
          !each.forged &&
          shown.grades.every(
            (grade, at) => grade === (report.claims[CLAIMS[at]].grade ?? "unclaimed"),
          );
        same &&=
          !report.existed_by ||
          shown.text.includes(`existed by ${report.existed_by.slice(0, 16).replace("T", " ")}`);
      }
      if (!same)
        disputes.push(
          `${each.name}: expected ${each.verdict}, page ${shown.verdict} (${shown.grades}), check ${report.verdict} (${report.findings?.map((finding) => finding.message)})`,
        );
    }
  });
  context.diagnostic(`${cases.length} proofs: ${JSON.stringify(counts)}`);
  assert.ok(cases.length > 0);
  assert.equal(disputes.length, 0, disputes.join("\n"));
}

test("without -o the same page goes to stdout", () => {
  assert.equal(foreseal(["checker"]).stdout, readFileSync(checker, "utf8"));
});

test("a good proof shows its forecast and block, and a forged one nothing that it claims", () =>
  visit(browser, checker, async (page) => {
    const good = named("scheduled 0");
    const { text } = await drop(page, good);
    const { mean } = good.file.proof.ledger.secret.forecast.number.normal;
    assert.match(text, /^The forecast is shown to predate its answer\s+On a test chain: verified/);
    assert.ok(text.includes(`${mean} ±`));
    assert.ok(text.includes(/block \d+ \((\w{64})\)/.exec(check(good).shows.join())[1]));

    const forged = structuredClone(good);
    forged.file.proof.ledger.secret.forecast.number.normal.mean = "12345";
    const shown = await drop(page, forged);
    assert.equal(shown.verdict, "failed");
    assert.match(shown.text, /not the one that was sealed/);
    assert.doesNotMatch(shown.text, /12345/);
  }));

test("by keyboard, a test chain counts only with its headers and the box", () =>
  visit(browser, checker, async (page) => {
    const { file, headers } = named("item");
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    // Listening starts the interception of dialogs, which must be in place before the key is pressed.
    page.on("filechooser", () => {});
    const choose = async (name, content) => {
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press("Space")]);
      await chooser.setFiles({ name, mimeType: "text/plain", buffer: bytesOf(content) });
    };
    const reads = (name) => page.locator("#result header", { hasText: name }).waitFor();
    await press("Tab");
    await choose("proof.json", file);
    await reads("Incomplete");
    await press("Tab", "Enter", "Tab");
    await choose("headers.csv", headers);
    await reads("Not checked");
    await press("Tab", "Tab", "Space");
    await reads("On a test chain: verified");
    await press("Shift+Tab", "Enter");
    await reads("On a test chain: incomplete");
  }));

test("each dropped proof gets a result, and a stray table blocks none", () =>
  visit(browser, checker, async (page) => {
    const dropAll = (files) =>
      page.evaluate((files) => {
        const dataTransfer = new DataTransfer();
        files.forEach(([name, content]) => dataTransfer.items.add(new File([content], name)));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      }, files);
    await dropAll([[`${MARKUP}.csv`, "question,probability\nrain,0.8\n"]]);
    await page.getByText("neither a proof nor a table of block headers").waitFor();
    assert.ok((await page.innerText("#result")).includes(MARKUP));

    const good = named("scheduled 0");
    await page.evaluate(() => (document.getElementById("test-chain").checked = true));
    await dropAll([
      ["good.json", JSON.stringify(good.file)],
      ["late.json", JSON.stringify(named("late item").file)],
      ["stray.csv", "a,b\n"],
      ["none.json", "{}"],
      ["headers.csv", good.headers],
    ]);
    await page.getByText("none.json").waitFor();
    assert.deepEqual(await page.locator("#result h2").allInnerTexts(), [
      "This file was not used",
      "The forecast is shown to predate its answer",
      "The forecast is not shown to predate its answer",
      "Not checked",
    ]);
    assert.equal(await page.getByText("What to do:").count(), 1);
  }));

test("markup stays text, and fits a phone", () =>
  visit(
    browser,
    checker,
    async (page) => {
      const reordered = forge({ bend: { question: (body) => ({ ...body, text: `${MARKUP}\u202e` }) } });
      for (const each of [named("item"), named("ssa"), { file: { [MARKUP]: 1 } }, reordered]) {
        const { text } = await drop(page, each);
        assert.ok(text.includes(MARKUP) && !text.includes("\u202e"), text);
        assert.equal(await page.locator("main img, main script").count(), 0);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      }
    },
    { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
  ));

test("what the page cannot check is named, and never verified", () =>
  visit(browser, checker, async (page) => {
    const below = (operation) => forge({ tree: Buffer.from(`${operation}08000588960d73d719010105`, "hex") });
    const record = { file: { format: "foreseal-proof-v1", proof: { "track-record": {} } } };
    for (const [each, reason] of [
      [below("03"), /RIPEMD-160/],
      [below("67"), /Keccak/],
      [forge({ after: ({ add }) => add("close", { season: "s1" }) }), /does not read/],
      [record, /track record/],
      [stored("proof-entrant"), /whole track record or season/],
      [stored("proof-token"), /does not verify/],
    ]) {
      const { verdict, text } = await drop(page, each);
      assert.equal(verdict, "incomplete");
      assert.match(text, reason);
    }
    await page.evaluate(() => {
      crypto.subtle.importKey = () => Promise.reject(new DOMException("no Ed25519", "NotSupportedError"));
    });
    assert.match((await drop(page, named("item"))).text, /^Not checked\s+This browser/);
  }));

test("timely is proven only against a scheduled release that the prover did not set", () =>
  visit(browser, checker, async (page) => {
    const asked = (change) => forge({ bend: { question: (body) => ({ ...body, ...change }) } });
    for (const [each, timely, reason] of [
      [forge(), "proven", /before the declared release/],
      [named("scheduled 0"), "proven", /your own block headers/],
      [forge({ own: true }), "attested", /the deadline is their word/],
      [named("item"), "attested", /the deadline is their word/],
      [named("late item"), "unproven", /not before the release that its author set/],
      [asked({ price: FEED }), "attested", /a market's, so when it was decided/],
      [asked({ oracle: "panel" }), "attested", /A panel answers the question, so when it was decided/],
      [asked({ oracle: "panel", timing: "retrospective" }), "unproven", /about the past/],
    ]) {
      const { verdict, grades, text } = await drop(page, each);
      assert.deepEqual(grades, ["proven", "proven", timely], text);
      assert.equal(verdict, timely === "unproven" ? "incomplete" : "verified");
      assert.match(text, reason);
      assert.equal(text.includes("only attested"), timely === "attested");
    }
  }));

test("an item with no release does not claim to be timely, and still needs its timestamp", () =>
  visit(browser, checker, async (page) => {
    const undated = named("undated item");
    const { verdict, grades, text } = await drop(page, undated);
    assert.deepEqual([verdict, ...grades], ["verified", "proven", "proven", "unclaimed"]);
    assert.match(text, /not claimed\s+It names no release time/);
    assert.match(text, /It existed by 2026-/);
    assert.doesNotMatch(await page.locator("body").innerText(), /before|deadline/i);

    const stamped = (change) => {
      const copy = structuredClone(undated);
      change(copy.file.proof.ledger);
      return copy;
    };
    const { ots } = forge().file.proof.ledger.stamped.timestamp;
    for (const [each, expected] of [
      [named("undated item, pending"), ["incomplete", "unproven"]],
      [{ file: undated.file }, ["incomplete", "unproven"]],
      [stamped((proof) => delete proof.stamped), ["incomplete", "unproven"]],
      [stamped((proof) => Object.assign(proof.stamped.timestamp, { ots })), ["failed", "failed"]],
    ]) {
      const shown = await drop(page, each);
      assert.deepEqual([shown.verdict, shown.grades[2]], expected, shown.text);
    }
  }));

test("a manifest shows that it lists the submission, and no more", () =>
  visit(browser, checker, async (page) => {
    for (const [each, covered] of [
      [forge(), true],
      [forge({ stampedSize: 4 }), false],
    ]) {
      const [shown, notShown] = (await drop(page, each)).text.split(/What it does not show/i);
      assert.match(shown, /Manifest\s+It lists this submission/i);
      assert.doesNotMatch(shown, /count|only/i);
      assert.match(notShown, /only forecast for the question, or the one that counted/);
      assert.equal(notShown.includes("When the manifest was made"), !covered);
    }
  }));

test("the page and check agree on honest proofs, with and without the test chain", (context) => {
  const onMainnet = honest
    .filter((each) => each.headers)
    .map(({ name, file }) => ({ name: `${name}, on mainnet`, file, verdict: "incomplete" }));
  return agree(context, [...honest, ...onMainnet]);
});

test("they agree on files as people save them, and on files that are no proof", (context) => {
  const { file, headers } = named("item");
  const text = JSON.stringify(file, null, 2).replaceAll("\n", "\r\n");
  const saved = `\ufeffMy node\r\nheight;header_hex\r\n${headers.replaceAll(",", ";").replaceAll("\n", "\r\n")}`;
  const unreadable = [
    "",
    "[]",
    text.slice(0, -9),
    `${text}x`,
    "[".repeat(1e5),
    text.replace('"index": 0', '"index": 0.0'),
    text.replace("{", '{"format":"foreseal-proof-v1",'),
  ];
  return agree(context, [
    { name: "a byte order mark", file: `\ufeff${text}`, headers: saved, verdict: "verified" },
    { name: "UTF-16", file: Buffer.from(`\ufeff${text}`, "utf16le"), headers, verdict: "verified" },
    {
      name: "a damaged header",
      file,
      headers: headers.replace(/\n(\d+),00000020../, "\n$1,00000020zz"),
      verdict: "unreadable",
    },
    ...unreadable.map((broken, at) => ({
      name: `unreadable ${at}`,
      file: broken,
      headers,
      verdict: "unreadable",
    })),
  ]);
});

test("they agree when each field of a proof is changed in turn", (context) =>
  agree(context, ["scheduled 0", "item", "own", "ssa", "conflict"].map(named).flatMap(edited)));

test("they agree on which entrants and keys a ledger admits", (context) => agree(context, admissions()));

test("they agree when the operator signs a forgery afresh", (context) => agree(context, signedAfresh()));
