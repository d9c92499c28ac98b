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
const context = await browser.newContext({ viewport: LAPTOP, reducedMotion: "reduce" });
context.setDefaultTimeout(12_000);

/**
 * @param {TestContext} test
 * @param {{ url: URL }} site
 * @param {string} section
 * @param {Record<string, string>} [state]
 */
export async function open(test, { url }, section, state) {
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (failure) => faults.push(failure.stack ?? failure.message));
  page.on("dialog", (dialog) => (faults.push(`a script ran: ${dialog.message()}`), dialog.dismiss()));
  page.on("request", (request) => new URL(request.url()).origin === url.origin || faults.push(request.url()));
  page.on("console", (message) => {
    // The API's refusals are logged so too.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${url}#/${section}?${new URLSearchParams(state)}`);
  await page.locator("main h1").waitFor();
  return page;
}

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
