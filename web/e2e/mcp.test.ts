import { resolve } from "node:path";
import { expect, test } from "vitest";
import { button, finished, send, startApp } from "./support/app";
import { inspect } from "./support/browser";

const EVERYTHING = resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");

test("an admin pastes, mends, switches and removes servers, and a conversation shows their steps", async () => {
  const { page, model } = await startApp({ swift: { supports_vision: true } });
  const openSettings = async () => {
    await page.getByRole("link", { name: "Settings" }).click();
    await page.getByRole("link", { name: "MCP" }).click();
  };
  await openSettings();
  await button(page, "Paste settings").click();
  await page.keyboard.type('{"mcpServers": ');
  await button(page, "Save").click();
  await page.getByRole("alert").getByText("not valid JSON").waitFor();
  const settings = JSON.stringify({ command: process.execPath, args: [EVERYTHING], autoApprove: [] });
  await page.getByLabel("Settings as JSON").fill(`// From my editor\n{"servers": {"Demo (all)": ${settings},}}`);
  await button(page, "Save").click();
  await page.getByText("Saved 1 server.").waitFor();
  const demo = page.getByRole("group", { name: "Demo (all)" });
  await demo.getByText("Connected", { exact: true }).waitFor();
  await demo.getByRole("button", { name: /^\d+ tools/ }).click();
  const alias = await demo.locator("li", { hasText: "get-tiny-image" }).locator("code").innerText();

  await button(page, "Add a server").click();
  await page.getByLabel("Name", { exact: true }).fill("broken/one");
  await page.getByLabel("Program", { exact: true }).fill("sh");
  await page.getByLabel("Arguments").fill("-c\necho No key $KEY >&2");
  await page.getByLabel("Environment").fill("KEY=hush-hush");
  await button(page, "Save").click();
  const broken = page.getByRole("group", { name: "broken/one" });
  await broken.getByRole("alert").getByText("No key ***").waitFor();
  await inspect(page, "mcp-servers");

  await button(broken, "Change").click();
  expect(await page.getByLabel("Environment").inputValue()).toBe("KEY=***");
  await page.getByLabel("Arguments").fill("-c\necho The key has ${#KEY} letters >&2");
  await page.getByLabel("Description").scrollIntoViewIfNeeded();
  await inspect(page, "mcp-form");
  await button(page, "Save").click();
  await broken.getByRole("alert").getByText("The key has 9 letters").waitFor();
  await broken.getByRole("switch").click();
  await broken.getByText("Off", { exact: true }).waitFor();
  await button(broken, "Remove").click();
  await button(page.getByRole("alertdialog"), "Remove").click();
  await broken.waitFor({ state: "detached" });
  const reconnected = page.waitForResponse(/reconnect$/);
  await button(demo, "Reconnect").click();
  expect((await reconnected).status()).toBe(204);
  await page.reload();
  await demo.getByText("Connected", { exact: true }).waitFor();

  await page.getByRole("link", { name: "Tool policy" }).click();
  await page
    .getByRole("radiogroup", { name: /^mcp__Demo_all_/ })
    .getByRole("radio", { name: "Ask" })
    .check();
  await button(page, "Save policy").click();
  await page.getByText("Saved.").waitFor();
  await page.getByRole("link", { name: "New thread" }).click();
  await send(page, "Show the logo");
  (await model.asked()).call("tool_search", { query: "tiny image" }).end();
  (await model.asked()).call(alias, {}).end();
  await button(page, "Approve").click();
  await model.answer("That is the logo.");
  await finished(page, "That is the logo.");
  await page.getByRole("button", { name: "Demo (all) get-tiny-image" }).click();
  const picture = page.locator("article img");
  await expect.poll(() => picture.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBeGreaterThan(0);
  await inspect(page, "mcp-steps");
});
