import axe from "axe-core";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";

/** A name for this machine that browsers do not treat as secure, as they do localhost. */
export const HOST_NAME = "brocket.test";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = process.env.BROCKET_CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("No Chromium was found. Install one (`apt install chromium`), or set BROCKET_CHROMIUM.");
  return found;
}

let browser: Browser | undefined;
afterAll(() => browser?.close());

/** A page that fails its test if it throws, breaks the content security policy, or asks another host for anything. */
export async function openPage(options: BrowserContextOptions = {}): Promise<Page> {
  browser ??= await chromium.launch({
    executablePath: findChromium(),
    args: [`--host-resolver-rules=MAP ${HOST_NAME} 127.0.0.1`, "--no-proxy-server"],
  });
  const context = await browser.newContext({
    viewport: { width: 1360, height: 860 },
    reducedMotion: "reduce",
    ...options,
  });
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => {
    // The browser's PDF viewer loads its own parts.
    if (/^chrome(-extension)?:/.test(request.url())) return;
    if (!["127.0.0.1", HOST_NAME, ""].includes(new URL(request.url()).hostname)) faults.push(request.url());
  });
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") await photograph(page, `failed-${task.name.replace(/\W+/g, "-")}`);
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

async function photograph(page: Page, name: string) {
  const folder = process.env.BROCKET_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
}

/** Checks the screen's accessibility in light and dark. With BROCKET_SCREENSHOTS, saves both in that folder. */
export async function inspect(page: Page, name: string) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await photograph(page, `${name}-${colorScheme}`);
    const violations = await page.evaluate(async () => {
      const runOnly = ["wcag2a", "wcag2aa", "wcag21aa"];
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run({ runOnly, iframes: false });
      return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
    });
    expect.soft(violations, `${name}, ${colorScheme}`).toEqual([]);
  }
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect.soft(overflow, `${name} scrolls sideways`).toBeLessThanOrEqual(0);
}

/** The texts of all that a locator matches, read again until the expectation holds. */
export const expectTexts = (locator: Locator) => expect.poll(() => locator.allInnerTexts());
