// What every browser test needs: the binary, a scratch folder, and a page that is watched.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import axe from "axe-core";
import { chromium } from "playwright-core";

/**
 * Runs the binary that FORESEAL_BIN names.
 * @param {string[]} args
 * @param {number[]} [statuses] The exit statuses that are expected.
 * @returns {{ status: number, stdout: string }}
 */
export function foreseal(args, statuses = [0]) {
  assert.ok(process.env.FORESEAL_BIN, "set FORESEAL_BIN to the foreseal binary");
  const options = { encoding: "utf8", maxBuffer: 2 ** 28 };
  const { status, stdout, stderr, error } = spawnSync(resolve(process.env.FORESEAL_BIN), args, options);
  assert.ifError(error);
  assert.ok(statuses.includes(status), `foreseal ${args.join(" ")} gave ${status}:\n${stdout}${stderr}`);
  return { status, stdout };
}

/**
 * A new folder, removed when the process ends.
 * @returns {string}
 */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "foreseal-browser-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Starts the Chromium that is on PATH, headless.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launch() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath = names.flatMap((name) => folders.map((at) => join(at, name))).find(existsSync);
  assert.ok(executablePath, "put chromium on PATH");
  return chromium.launch({ executablePath });
}

/**
 * Opens a file offline, or a site's front page on loopback, and hands it to `use`. Fails on any
 * console message, page error, dialog, or request for anything but that file or that site.
 * @param {import("playwright-core").Browser} browser
 * @param {string} file
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 * @param {import("playwright-core").BrowserContextOptions} [options]
 * @returns {Promise<void>}
 */
export async function visit(browser, file, use, options = {}) {
  const isServed = file.startsWith("http:");
  const context = await browser.newContext({ offline: !isServed, ...options });
  const [page, address, problems] = [await context.newPage(), isServed ? file : pathToFileURL(file).href, []];
  const own = address.replace(/index\.html$/, "");
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => problems.push(`error: ${error.message}`));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(own)) problems.push(`request: ${request.url()}`);
  });
  try {
    await page.goto(address);
    await use(page);
    assert.deepEqual(problems, []);
  } finally {
    await context.close();
  }
}

/**
 * What axe holds to be a serious or critical barrier on the page.
 * @param {import("playwright-core").Page} page
 * @returns {Promise<string[]>}
 */
export async function seriousViolations(page) {
  await page.evaluate(axe.source);
  // To preload is to fetch the styles again, which a page's policy forbids.
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  return serious.map(({ id, nodes }) => `${page.url()}: ${id}: ${nodes[0].html}`);
}
