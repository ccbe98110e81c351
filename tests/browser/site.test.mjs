// The site of `foreseal site` and `publish --site`, driven as a reader would.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, resolve } from "node:path";
import { after, test } from "node:test";

import { foreseal, launch, scratch, seriousViolations, visit } from "./support.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const PHONE = { viewport: { width: 360, height: 740 } };
const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" };
const [browser, folder] = [await launch(), scratch()];

/** A plain static host, on which each site lies deep in a folder. */
const host = createServer((request, response) => {
  const file = join(folder, request.url.replace("/some/where/", "/"));
  if (!existsSync(file)) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "text/plain" }).end(readFileSync(file));
}).listen(0, "127.0.0.1");
await once(host, "listening");
after(() => Promise.all([browser.close(), host.close()]));

const at = (...path) => join(folder, ...path);
const front = (name) => `http://127.0.0.1:${host.address().port}/some/where/${name}/index.html`;

for (const preset of ["scheduled", "market"]) {
  foreseal(["rehearse", at(`made-${preset}`), "--preset", preset, "--questions", "9", "--entrants", "4"]);
  foreseal(["publish", at(`made-${preset}/ledger`), at(preset), "--site", "--policy", at(`made-${preset}/policy.toml`)]);
}
const names = [MARKUP, "../../up", "CON", "con", "a#b?c%20"];
const rows = names.flatMap((question) => names.map((entrant, n) => `${question},${entrant},0.${n + 1},1`));
writeFileSync(at("odd.csv"), ["question,entrant,probability,outcome", ...rows].join("\n"));
foreseal(["site", at("odd.csv"), "-o", at("odd"), "--by", MARKUP]);

/** Visits every page that a link leads to, and fetches every other file. Gives the pages. */
async function crawl(page, check) {
  const links = new Set([page.url()]);
  const ids = new Map();
  for (const link of links) {
    const address = link.split("#")[0];
    if (ids.has(address)) continue;
    if (!address.endsWith(".html")) {
      assert.equal((await page.request.get(address)).status(), 200, address);
      continue;
    }
    assert.equal((await page.goto(address)).status(), 200, address);
    ids.set(address, await page.locator("[id]").evaluateAll((all) => all.map((each) => each.id)));
    const found = await page.locator("a[href]").evaluateAll((all) => all.map((each) => each.href));
    found.forEach((each) => links.add(each));
    await check(address);
  }
  for (const [address, id] of [...links].map((link) => link.split("#")))
    assert.ok(!id || ids.get(address).includes(id), `${address}#${id}`);
  return [...ids.keys()];
}

for (const [name, colorScheme] of [["scheduled", "light"], ["market", "dark"], ["odd", "light"]]) {
  test(`the ${name} site has no broken link, no serious barrier and no markup of its users`, () =>
    visit(browser, front(name), async (page) => {
      const pages = await crawl(page, async (address) => {
        assert.deepEqual(await seriousViolations(page), []);
        assert.equal(await page.locator("img").count(), 0);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, address);
      });
      const written = Object.keys(JSON.parse(readFileSync(at(name, "site-files.json"))));
      const nested = (paths) => paths.filter((path) => /(questions|entrants|sources)\/[^/]+$/.test(path));
      assert.equal(nested(pages).length, nested(written).length);
    }, { ...PHONE, colorScheme }));
}

test("names that are unfit for a file keep their text and their own page", () =>
  visit(browser, front("odd"), async (page) => {
    for (const name of names) {
      await page.getByRole("link", { name, exact: true }).click();
      assert.equal(await page.innerText("h1"), name);
      await page.goBack();
    }
  }));

test("an entrant goes from the board to a forecast, and the page's command makes its proof", () =>
  visit(browser, front("scheduled"), async (page) => {
    await page.getByRole("link", { name: "bot-1" }).click();
    await page.locator("tr", { hasText: "approval rating" }).last().getByRole("link", { name: "proof" }).click();
    await page.waitForLoadState();
    const words = (await page.innerText(":target code")).split(" ");
    assert.equal(words[2], front("scheduled").replace("/index.html", ""));
    const command = spawn(resolve(process.env.FORESEAL_BIN), words.slice(1), { cwd: folder });
    assert.deepEqual(await once(command, "exit"), [0, null]);

    await page.getByRole("main").getByRole("link", { name: "the checker" }).click();
    await page.getByText("Use your own block headers").click();
    await page.check("#test-chain");
    await page.setInputFiles("#proof", [at("proof.json"), at("made-scheduled/headers.csv")]);
    await page.getByRole("heading", { name: "The forecast is shown to predate its answer" }).waitFor();
    assert.match(await page.innerText("#result"), /bot-1/);
  }));

test("a shared link opens the same view and order, and a search finds an entrant", () =>
  visit(browser, front("scheduled"), async (page) => {
    const board = () => page.locator("table.board:visible td:nth-child(2) a").allInnerTexts();
    const first = await board();
    await page.getByRole("button", { name: "Common questions" }).click();
    await page.getByRole("button", { name: "skill" }).click();
    await page.getByRole("button", { name: "skill" }).click();
    const [link, chosen] = [page.url(), await board()];
    assert.notDeepEqual(chosen, first);

    await page.getByRole("link", { name: "Search" }).click();
    await page.getByLabel("Search the site").fill("bot-2 simulated");
    await page.reload();
    assert.deepEqual(await page.locator("#search li a").allInnerTexts(), ["bot-2"]);
    await page.goto(link);
    assert.deepEqual(await board(), chosen);
  }));

test("on a phone, ties, rank moves and the hours before the release need no scrolling", () =>
  visit(browser, front("scheduled"), async (page) => {
    const fits = async (part) => {
      const { x, width } = await part.first().boundingBox();
      assert.ok(x + width <= 360, `${await part.first().innerText()} ends at ${x + width}`);
    };
    await fits(page.locator("td.lead:visible", { hasText: "tie" }));
    await page.getByRole("button", { name: "Common questions" }).click();
    await page.getByRole("button", { name: "Revised answers" }).click();
    await fits(page.locator(".board:visible td:first-child small"));
    await page.goto(new URL("questions/approval-1-2026-01-09.html", page.url()).href);
    await fits(page.getByText("hours before the answer was due").last());
  }, PHONE));

test("opened as files and with no JavaScript, it reads whole", () =>
  visit(browser, at("market/index.html"), async (page) => {
    assert.equal(await page.locator("button:visible").count(), 0);
    assert.equal(await page.locator(".panel:visible").count(), await page.locator(".panel").count());
    await page.getByRole("link", { name: "market price" }).first().click();
    assert.match(await page.innerText("main"), /The market's price when entries closed/);
    assert.equal(await page.locator("nav").evaluate((bar) => getComputedStyle(bar).position), "sticky");
  }, { javaScriptEnabled: false }));
