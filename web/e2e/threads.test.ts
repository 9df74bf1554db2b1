import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, chat, download, link, PHONE, startApp, threadIdOf } from "./support/app";
import { expectTexts, inspect, openPage } from "./support/browser";

const item = (page: Page, name: string) => page.getByRole("menuitem", { name, exact: true });

async function choose(page: Page, name: string) {
  await button(page, "More for this thread").click();
  await item(page, name).click();
}

test("a thread is renamed, pinned, found by its words, exported, archived and rated", async () => {
  const app = await startApp();
  const { page, server } = app;
  const listed = page.getByRole("navigation").locator('a[href^="/threads/"]');
  await chat(app, "Seabirds", "Puffins nest in burrows.");
  const first = threadIdOf(page);
  await choose(page, "Rename");
  await page.getByLabel("Title").fill("<Auks>");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "<Auks>" }).waitFor();
  await expect.poll(() => page.evaluate(() => document.activeElement?.ariaLabel)).toBe("More for this thread");
  await choose(page, "Pin");
  await button(page, "Bad answer").click();
  await page.getByRole("dialog").getByRole("textbox").fill("Too short");
  await inspect(page, "feedback");
  await button(page, "Send the comment").click();
  await page.getByRole("dialog").waitFor({ state: "detached" });

  await link(page, "New thread").click();
  await chat(app, "Tides", "Twice a day.");
  await expectTexts(listed).toEqual(["<Auks>", "Tides"]);
  await choose(page, "Archive");
  await expectTexts(listed).toEqual(["<Auks>"]);
  await button(page, "Archived threads").click();
  await expectTexts(listed).toEqual(["Tides"]);

  await page.getByLabel("Search threads").fill("burrow");
  await expectTexts(listed).toEqual(["<Auks>\nPuffins nest in burrows."]);
  await listed.click();
  await page.locator("article[aria-current]").waitFor();
  expect([threadIdOf(page), await button(page, "Bad answer").getAttribute("aria-pressed")]).toEqual([first, "true"]);
  await button(page, "More for this thread").click();
  await inspect(page, "thread-menu");
  const markdown = await download(page, item(page, "Export as Markdown"));
  expect([markdown.name, markdown.bytes.toString()]).toEqual(["Auks.md", expect.stringContaining("Puffins nest")]);
  await button(page, "More for this thread").click();
  const whole = await download(page, item(page, "Export as JSON"));
  expect(JSON.parse(whole.bytes.toString())).toMatchObject({ title: "<Auks>", feedback: [{ comment: "Too short" }] });
  await page.goto(`${server.url}/settings/usage`);
  await page.getByText("Too short").waitFor();
});

test("a link shows a stranger the thread as it was, runs nothing of it, and can be revoked", async () => {
  const app = await startApp();
  const { page } = app;
  await chat(app, "Seabirds", "**Puffins** <script>alert(1)</script> ![a](http://elsewhere.test/a.png)");
  await choose(page, "Share");
  await button(page, "Make a link").click();
  const url = await page.getByRole("dialog").locator("code").innerText();
  await inspect(page, "share");
  await page.keyboard.press("Escape");
  await chat(app, "And privately?", "Razorbills.");

  const reader = await openPage({ viewport: PHONE });
  await reader.goto(url);
  await reader.locator("strong").getByText("Puffins").waitFor();
  expect(await reader.getByText("Razorbills").count()).toBe(0);
  await inspect(reader, "shared");
  await choose(page, "Share");
  await button(page, "Revoke the link").click();
  await button(page, "Make a link").waitFor();
  await reader.reload();
  await reader.getByText("This link has been revoked").waitFor();
});

test("a long thread shows its end, earlier turns on request, and the turn that a link names", async () => {
  const { page, server } = await startApp();
  await server.send("POST", "/api/langgraph/threads", { thread_id: "long", metadata: { graph_id: "agent" } });
  const messages = Array.from({ length: 100 }, (_, nth) => ({
    id: `m${nth}`,
    type: nth % 2 ? "ai" : "human",
    content: `Line ${nth}.`,
  }));
  await server.send("POST", "/api/langgraph/threads/long/state", { values: { messages } });
  await page.goto(`${server.url}/threads/long`);
  await button(page, "Show 20 earlier turns").click();
  await expect.poll(() => page.locator("article").count()).toBe(40);
  await page.goto(`${server.url}/threads/long#m3`);
  await expectTexts(page.locator("article[aria-current]")).toEqual([expect.stringContaining("Line 3.")]);
});
