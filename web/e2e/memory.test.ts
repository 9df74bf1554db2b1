import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { button, chat, confirm, download, group, link, PHONE, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

const json = (name: string, buffer: Buffer) => ({ name, mimeType: "application/json", buffer });

test("facts are learnt, corrected, pinned, searched, exported, forgotten and imported", async () => {
  const app = await startApp({ memory: { debounce_seconds: 0 } });
  const { page, model, server } = app;
  const lesson = {
    facts: [{ content: "The user keeps <b>bees</b> in Leeds.", confidence: 0.9 }],
    profile: { workContext: "Beekeeper." },
  };
  model.onExtraction((turn) => turn.say(JSON.stringify(lesson)).end());
  await chat(app, "I keep bees in Leeds.", "Lovely.");
  await expect.poll(async () => (await server.send("GET", "/api/memory")).facts).toHaveLength(1);

  await page.goto(`${server.url}/settings/memory`);
  const facts = page.getByRole("list", { name: "Facts" }).getByRole("listitem");
  await expectTexts(facts).toEqual([expect.stringMatching(/keeps <b>bees<\/b> in Leeds[^]*Where you said it/)]);
  await button(facts, "Edit").click();
  await page.getByLabel("Fact", { exact: true }).fill("The user keeps bees in York.");
  await button(page, "Save").click();
  await button(page, "1 earlier version").click();
  await button(facts, "Pin").click();
  await page.getByLabel("A new fact").fill("My password is hunter2hunter2");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("Memory keeps no secrets.").waitFor();
  await page.getByLabel("A new fact").fill("Prefers metric units.");
  await page.keyboard.press("Enter");
  await expectTexts(facts).toEqual([expect.stringMatching(/York[^]*Leeds/), expect.stringContaining("metric")]);
  await inspect(page, "memory-facts");

  await page.getByRole("radio", { name: "Profile" }).check();
  await page.getByText("Beekeeper.").waitFor();
  await inspect(page, "memory-profile");
  await page.getByLabel("Search your memory").fill("bee");
  const found = page.getByRole("list", { name: "Memories" }).getByRole("listitem");
  await expect.poll(() => found.count()).toBe(2);
  await inspect(page, "memory-search");
  await button(found, "Forget").click();
  await confirm(page, "Forget");
  await expectTexts(found).toEqual([expect.stringContaining("A saved fact")]);
  await link(found, "A saved fact").click();
  await button(facts.last(), "Forget").click();
  await confirm(page, "Forget");
  await expect.poll(() => facts.count()).toBe(1);

  const { bytes } = await download(page, button(page, "Export"));
  await button(page, "Forget everything").click();
  await confirm(page, "Forget everything");
  await page.getByText("Facts about you are learnt").waitFor();
  await page.locator("input[type=file]").setInputFiles(json("cut.json", bytes.subarray(0, 40)));
  await page.getByRole("alert").getByText("“cut.json” is not JSON.").waitFor();
  await page
    .locator("input[type=file]")
    .setInputFiles(json("notepad.json", Buffer.from(`\uFEFF${bytes.toString()}`, "utf16le")));
  await expectTexts(facts).toEqual([expect.stringContaining("York")]);
  expect(await button(facts, "Pin").getAttribute("aria-pressed")).toBe("true");
});

test("a document is added, recalled with its page, read there, published and deleted", async () => {
  const app = await startApp({ memory: { extraction_enabled: false } });
  const { page, server } = app;
  const pdf = (name: string) => ({
    name,
    mimeType: "application/pdf",
    buffer: readFileSync(`../crates/documents/tests/fixtures/${name}`),
  });
  await page.goto(`${server.url}/settings/memory?show=documents`);
  await page.locator("input[type=file][multiple]").setInputFiles([pdf("scan.pdf"), pdf("writer.pdf")]);
  await page
    .getByRole("alert")
    .getByText(/^scan.pdf: .*OCR/)
    .waitFor();
  await button(group(page, "writer.pdf"), "Publish to everyone").click();
  await page.getByText("Published to everyone · 2 pages").waitFor();
  await inspect(page, "memory-documents");

  await link(page, "New thread").click();
  await chat(app, "What is the outlook?", "Fair.");
  await button(page, "Recalled 1 memory").click();
  await link(page, "writer.pdf, page 2").click();
  await page.getByRole("heading", { name: "Outlook" }).waitFor();
  await page.setViewportSize(PHONE);
  await inspect(page, "document-page");
  await button(page, "Previous page").click();
  await page.getByText("Page 1 of 2").waitFor();

  await page.goto(`${server.url}/settings/memory?show=documents`);
  await button(group(page, "writer.pdf"), "Delete").click();
  await confirm(page, "Delete");
  await group(page, "writer.pdf").waitFor({ state: "detached" });
  await page.getByRole("radio", { name: "Conversations" }).check();
  await page.getByText("Fair.").waitFor();
  await inspect(page, "memory-conversations");
});
