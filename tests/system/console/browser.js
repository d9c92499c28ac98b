// Headless Chromium, which fails a test whose page throws, breaks the content policy, or asks another site for anything.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { after } from "node:test";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { Locator, Page } from "playwright-core" */

const LAPTOP = { width: 1360, height: 820 };
const PHONE = { width: 390, height: 800 };

const browser = await chromium.launch({
  executablePath: process.env.CELLAR_CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(() => browser.close());

// All of a file's tests use one tab, since a new one takes a second to start.
const tab = await browser.newPage({ viewport: LAPTOP, reducedMotion: "reduce" });
tab.setDefaultTimeout(60_000);
/** The origins of the consoles that have been opened. @type {Set<string>} */
const consoles = new Set();
/** @type {string[]} */
export const faults = [];
tab.on("pageerror", (failure) => faults.push(failure.stack ?? failure.message));
tab.on("dialog", (dialog) => (faults.push(`a script ran: ${dialog.message()}`), dialog.dismiss()));
tab.on("request", (request) => consoles.has(new URL(request.url()).origin) || faults.push(request.url()));
tab.on("console", (message) => {
  // The API's refusals are logged as errors too.
  if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) faults.push(message.text());
});

let visits = 0;

/**
 * Loads a page of a console afresh.
 * @param {TestContext} test
 * @param {{ url: URL }} site
 * @param {string} section
 * @param {Record<string, string>} [state]
 */
export async function open(test, { url }, section, state) {
  test.after(() => assert.deepEqual(faults.splice(0), []));
  consoles.add(url.origin);
  // An address that differed only after its # would not be loaded again.
  await tab.goto(`${url}&visit=${++visits}#/${section}?${new URLSearchParams(state)}`);
  await tab.locator("main h1").waitFor();
  return tab;
}

/**
 * Goes to a page as a link does.
 * @param {Page} page
 * @param {string} section
 * @param {Record<string, string>} [state]
 */
export const visit = (page, section, state) =>
  page.evaluate((hash) => void (location.hash = hash), `#/${section}?${new URLSearchParams(state)}`);

/**
 * @param {Page} page
 * @param {string} name
 */
export const card = (page, name) => page.getByRole("region", { name, exact: true });

/**
 * @param {Page | Locator} place
 * @param {string | RegExp} text
 */
export const sees = (place, text) => place.getByText(text).first().waitFor();

/**
 * @param {Page | Locator} place
 * @param {string} name
 */
export const press = (place, name) => place.getByRole("button", { name, exact: true }).click();

/**
 * @param {Page | Locator} place
 * @param {string} name
 */
export const follow = (place, name) => place.getByRole("link", { name, exact: true }).click();

/**
 * The texts of a grid's cells, once there are some.
 * @param {Locator} place
 */
export async function cellsOf(place) {
  await place.locator("tbody tr").first().waitFor();
  return place
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
}

/**
 * The data that Chart.js has drawn in the first series.
 * @param {Locator} place
 * @returns {Promise<any[]>}
 */
export const charted = (place) =>
  place.locator("canvas").evaluate((canvas) => Reflect.get(globalThis, "Chart").getChart(canvas).data.datasets[0].data);

/**
 * @param {Page} page
 * @param {string} button
 */
export async function downloaded(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return readFile(await download.path());
}

/**
 * Checks that the page needs no sideways scrolling on a laptop or a phone. With CELLAR_SCREENSHOTS, it also saves
 * pictures in that folder: of the laptop in the light theme, and of the phone in the dark.
 * @param {Page} page
 * @param {string} name
 */
export async function fitsScreens(page, name) {
  const folder = process.env.CELLAR_SCREENSHOTS;
  for (const [screen, viewport] of Object.entries({ phone: PHONE, laptop: LAPTOP })) {
    await page.setViewportSize(viewport);
    await page.waitForFunction(() => !document.querySelector("[aria-busy]"));
    assert.equal(
      await page.evaluate(() => document.documentElement.scrollWidth),
      viewport.width,
      `${name} on a ${screen}`,
    );
    if (!folder) continue;
    await page.emulateMedia({ colorScheme: screen === "phone" ? "dark" : "light" });
    await page.waitForTimeout(300); // for charts to take their new size
    await page.screenshot({ path: `${folder}/${name}-${screen}.png`, fullPage: screen === "laptop" });
  }
}
