// The page of `verify --html`, driven as a reader would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { after, test } from "node:test";

import { foreseal, launch, scratch, seriousViolations, visit } from "./support.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const [browser, folder] = [await launch(), scratch()];
after(() => browser.close());

const rehearsed = join(folder, "rehearsed");
foreseal(["rehearse", rehearsed, "--questions", "9", "--entrants", "4", "--seed", "1"]);
const sample = [join(rehearsed, "ledger"), "--policy", join(rehearsed, "policy.toml")];
const arena = [dishonestArena(), "--as-of", "2026-12-01"];
const [samplePage, arenaPage] = [write("it's a sample", sample, 0), write("arena", arena, 1)];

/**
 * @param {string} name
 * @param {string[]} target
 * @param {number} status The verdict's exit status.
 * @returns {string} The page's path.
 */
function write(name, target, status) {
  const file = join(folder, `${name}.html`);
  foreseal(["verify", ...target, "--html", file], [status]);
  return file;
}

/**
 * A made-up checkout of the Social Simulation Arena, with markup in a question, a name and a
 * ranked title. One manifest is late, and one published loss is wrong.
 * @returns {string}
 */
function dishonestArena() {
  const times = { lock_at: "2026-10-07T14:00:00Z", release_at: "2026-10-09T14:00:00Z" };
  const ranking = { kind: "trends_basket", loss: "kendall", length: 2, items: [MARKUP, "b"] };
  const rounds = [
    { round_id: "level", question: `How high is ${MARKUP}?`, ...times },
    { round_id: "order", question: "Which leads?", target_type: "ranking_list", ranking, ...times },
  ];
  const files = {
    "questions/season0.json": { rounds },
    "resolutions/resolved.json": { level: { value: 40 }, order: { outcome: ranking.items } },
    "site/data.json": { rounds: [{ ...rounds[0], scores: { "glm-web": { crps: 0.001 } } }] },
    "stamps/order.json": { round_id: "order", built_at: "2026-10-10T14:00:00Z", forecasts: {} },
  };
  for (const [at, entrant] of ["glm-web", "grok-web", MARKUP].entries()) {
    const topline = { mean: 43 - at, sd: 1 };
    files[`forecasts/level/${entrant}.json`] = { entrant, round_id: "level", topline };
  }
  files["forecasts/order/glm-web.json"] = { entrant: "glm-web", round_id: "order", ranking: ranking.items };
  for (const [path, value] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, "arena", path)), { recursive: true });
    writeFileSync(join(folder, "arena", path), JSON.stringify(value));
  }
  return join(folder, "arena");
}

/**
 * @param {import("playwright-core").Page} page
 * @returns {Promise<string[]>} The entrants of the board that shows, from the top.
 */
function shownBoard(page) {
  return page.locator("table.board:visible tbody td:nth-child(2) a").allInnerTexts();
}

/**
 * @param {string[]} args
 * @returns {Record<string, string | number>[]} The rows that `foreseal board` prints.
 */
function printedBoard(args) {
  return JSON.parse(foreseal(["board", ...args, "--format", "json"]).stdout);
}

test("the first screen has the verdict, the claims, what is trusted and the command", () =>
  visit(browser, samplePage, async (page) => {
    assert.match(await page.innerText(".word"), /^Verified on a TEST chain/);
    assert.match(await page.innerText(".meaning"), /that forecasts came before the answers/);
    assert.equal(await page.locator(".claims li").count(), 8);
    for (const part of [".leader", ".claims", ".trusted", "pre"]) {
      const { y, height } = await page.locator(part).boundingBox();
      assert.ok(y + height <= 720, `${part} ends at ${y + height}`);
    }
  }));

test("the command on the page writes the same page again", () =>
  visit(browser, samplePage, async (page) => {
    const [before, command] = [readFileSync(samplePage, "utf8"), await page.textContent("pre")];
    writeFileSync(samplePage, "");
    execFileSync("sh", ["-c", command.replace(/^foreseal/, '"$0"'), resolve(process.env.FORESEAL_BIN)]);
    assert.equal(readFileSync(samplePage, "utf8"), before);
  }));

test("each view shows the board that the command line prints", () =>
  visit(browser, arenaPage, async (page) => {
    const marked = (name) => (name === "glm-web" ? `✕ ${name}` : name);
    const names = (args) => printedBoard([...arena, ...args]).map((row) => marked(row.entrant));
    assert.notDeepEqual(names([]), names(["--view", "all"]));
    assert.deepEqual(await shownBoard(page), names([]));
    await page.getByRole("button", { name: "All history" }).click();
    assert.deepEqual(await shownBoard(page), names(["--view", "all"]));
  }));

test("a metric orders the board, and rank puts it back with its leads", () =>
  visit(browser, samplePage, async (page) => {
    const rows = printedBoard(sample);
    await page.getByRole("button", { name: "skill" }).click();
    const bySkill = [...rows].sort((a, b) => b.skill - a.skill);
    assert.notDeepEqual(bySkill, rows);
    assert.deepEqual(await shownBoard(page), bySkill.map((row) => row.entrant));
    assert.equal(await page.locator("table.board svg:visible").count(), 0);
    await page.getByRole("button", { name: "skill" }).click();
    assert.deepEqual(await shownBoard(page), bySkill.map((row) => row.entrant).reverse());
    await page.getByRole("button", { name: "rank" }).click();
    assert.deepEqual(await shownBoard(page), rows.map((row) => row.entrant));
    assert.equal(await page.locator("table.board svg:visible").count(), 1);
  }));

test("a view, a search and an opened question survive a reload, and Back undoes each", () =>
  visit(browser, samplePage, async (page) => {
    const state = async () => [
      await page.innerText("#board [aria-pressed=true]"),
      await page.locator("#questions details:visible").count(),
      await page.locator("#questions details[open]").count(),
    ];
    await page.getByRole("button", { name: "Revised answers" }).click();
    await page.getByLabel("Search the questions").pressSequentially("2026-01-09 bot-1 approval rating");
    await page.locator("#questions summary:visible").click();
    await page.reload();
    for (const expected of [
      ["Revised answers", 1, 1],
      ["Revised answers", 1, 0],
      ["Revised answers", 9, 0],
    ]) {
      assert.deepEqual(await state(), expected);
      await page.goBack();
    }
    assert.deepEqual(await state(), ["Season", 9, 0]);
  }));

test("a row leads to its entrant's forecasts, and one with failed evidence is marked", () =>
  visit(browser, arenaPage, async (page) => {
    assert.deepEqual((await shownBoard(page)).filter((name) => name.includes("✕")), ["✕ glm-web"]);
    await page.getByLabel("Search the entrants").fill("web glm");
    assert.equal(await page.locator("#entrants details:visible").count(), 1);
    await page.locator("table.board:visible a", { hasText: "grok-web" }).click();
    assert.match(await page.innerText("#e-grok-web table"), /Which leads.*skipped.*How high.*42 ± 1/s);
  }));

test("the navigation hides no control that has the focus", () =>
  visit(browser, samplePage, async (page) => {
    await page.locator("#sources summary").last().focus();
    for (let step = 0; step < 45; step++) {
      await page.keyboard.press("Shift+Tab");
      const isHidden = await page.evaluate(() => {
        const [own, bar] = [document.activeElement, document.querySelector("nav")].map((it) => it.getBoundingClientRect());
        return !document.activeElement.closest("nav") && own.bottom <= bar.bottom && own.bottom > bar.top;
      });
      assert.ok(!isHidden, `step ${step}`);
    }
  }, { viewport: { width: 360, height: 500 } }));

test("axe finds nothing serious", () =>
  visit(browser, arenaPage, async (page) => {
    await page.locator("details").evaluateAll((all) => all.forEach((each) => (each.open = true)));
    assert.deepEqual(await seriousViolations(page), []);
  }));

test("the charts show one at a time, and all in print", () =>
  visit(browser, samplePage, async (page) => {
    const shown = page.locator("#trends .panel:visible");
    await page.getByRole("button", { name: "Head to head" }).click();
    assert.equal(await shown.count(), 1);
    assert.ok(await shown.locator("svg.matrix").isVisible());
    await page.emulateMedia({ media: "print" });
    assert.equal(await shown.count(), await page.locator("#trends .panel").count());
  }));

test("a finding leads to its question, even one that a search had hidden", () =>
  visit(browser, arenaPage, async (page) => {
    await page.getByLabel("Search the questions").fill("which leads");
    assert.equal(await page.locator("#questions details:visible").count(), 1);
    await page.getByLabel("Grade").selectOption("failed");
    assert.equal(await page.locator("#findings details:visible").count(), 1);
    await page.locator("#findings .lines a:visible").click();
    const { y } = await page.locator("#q-level").boundingBox();
    assert.ok(y > 0 && y < 720, `the question is at ${y}`);
    assert.match(await page.innerText("#q-level tr.flagged"), /glm-web.*0\.0010/s);
  }));

test("a claim leads to its findings, and a late manifest is marked", () =>
  visit(browser, arenaPage, async (page) => {
    await page.locator(".claims a[data-claim=timely]").click();
    const claims = await page.locator("#findings details:visible").evaluateAll((all) => all.map((each) => each.dataset.claim));
    assert.deepEqual(new Set(claims), new Set(["timely"]));
    await page.getByLabel("Search the findings").fill("its manifest was made");
    await page.locator("#findings .lines a:visible").click();
    assert.match(await page.innerText("#q-order .events tr.flagged"), /late.*24\.0 hours after/s);
  }));

test("markup in a question, a name and a ranked title is shown as text", () =>
  visit(browser, arenaPage, async (page) => {
    for (const summary of await page.locator("#questions summary").all()) await summary.click();
    for (const part of ["#q-level .text", "#q-level .forecasts", "#q-order .forecasts"]) {
      assert.ok((await page.innerText(part)).includes(MARKUP), part);
    }
    assert.equal(await page.locator("img").count(), 0);
  }));

test("with JavaScript off, every view shows and a finding still opens its question", () =>
  visit(browser, arenaPage, async (page) => {
    assert.equal(await page.locator("table.board:visible").count(), 2);
    assert.equal(await page.locator("button:visible, input:visible").count(), 0);
    await page.locator("#findings .lines a:visible").first().click();
    await page.locator("#q-level .forecasts").waitFor();
  }, { javaScriptEnabled: false }));

test("on a phone in dark mode, the page is dark and does not scroll sideways", () =>
  visit(browser, samplePage, async (page) => {
    await page.locator("details").evaluateAll((all) => all.forEach((each) => (each.open = true)));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    const paper = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.ok(paper.match(/\d+/g).every((channel) => channel < 64), paper);
  }, { viewport: { width: 360, height: 740 }, colorScheme: "dark" }));
