import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { button, chat, composer, download, finished, PHONE, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

test("the keyboard alone sends, stops, edits, and finds threads and pages in the palette", async () => {
  const { page, model } = await startApp();
  const { keyboard } = page;
  await keyboard.press("Shift+Escape");
  await keyboard.type("Seabirds\n");
  await model.asked();
  await button(page, "Stop").waitFor();
  await keyboard.press("Control+.");
  await page.getByText("The agent is waiting for you.").waitFor({ state: "attached" });
  await keyboard.press("ArrowUp");
  await keyboard.type(" of Wales\n");
  expect((await model.answer("Puffins nest in burrows.")).heard("user")).toContain("Seabirds of Wales");
  await finished(page, "Puffins");

  async function pick(typed: string, option: string) {
    await keyboard.press("Control+k");
    await page.getByRole("dialog").getByRole("combobox").fill(typed);
    await page.getByRole("option", { name: option, selected: true }).waitFor();
    await inspect(page, "palette");
    await keyboard.press("Enter");
  }
  await pick("sched", "Schedules");
  await button(page, "New schedule").waitFor();
  await pick("burrow", "Puffins nest");
  await finished(page, "Puffins");
  await keyboard.press("Control+/");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
  await inspect(page, "shortcuts");
  await keyboard.press("Escape");
  await keyboard.press("Control+Shift+O");
  await page.getByText("What shall we work on?").waitFor();
});

test("a pasted picture outlasts a reload with its draft, and reaches the model", async () => {
  const { page, model } = await startApp({ swift: { supports_vision: true } });
  await composer(page).fill("What is this?");
  await composer(page).evaluate(async (box) => {
    const canvas = new OffscreenCanvas(40, 30);
    canvas.getContext("2d")!.fillRect(0, 0, 20, 30);
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([await canvas.convertToBlob()], "image.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  });
  const attached = page.getByRole("list", { name: "Attachments" }).locator("img");
  await attached.waitFor();
  await inspect(page, "pasted");
  await page.reload();
  await attached.waitFor();
  await button(page, "Send").click();
  expect(JSON.stringify((await model.answer("A flag.")).request.messages)).toMatch(
    /What is this\?[^]*\.png|\.png[^]*What is this\?/,
  );
  await expect
    .poll(() => page.locator("article img").evaluate((image: HTMLImageElement) => image.naturalWidth))
    .toBe(40);
});

test("a diagram is drawn and runs nothing, a broken one says so, and a table's CSV has no formula", async () => {
  const app = await startApp();
  const { page } = app;
  const fence = (source: string) => "```mermaid\n" + source + "\n```\n\n";
  const diagram =
    'flowchart LR\n  A[Plan] --> B["Run <img src=http://elsewhere.test/x onerror=alert(1)>"] --> C[交付]\n  click A "javascript:alert(1)"';
  await chat(app, "Draw it", `${fence(diagram)}${fence("flowchart LR\n  A -->")}| item | sum |\n|-|-|\n| =1+1 | -2 |`);
  await expect
    .poll(() => page.getByRole("img", { name: "Diagram" }).evaluate((image: HTMLImageElement) => image.naturalWidth))
    .toBeGreaterThan(100);
  await page.getByText("This diagram cannot be drawn.").waitFor();
  await inspect(page, "diagram");
  const { bytes } = await download(page, button(page, "Download the table as CSV"));
  expect(bytes.toString()).toBe('\uFEFF"item","sum"\r\n"\'=1+1","-2"\r\n');
});

test("the app is in Chinese for those who choose it, on a phone too", async () => {
  const { page, model, server } = await startApp();
  await button(page, "Language").click();
  await page.getByRole("menuitemradio", { name: "中文" }).click();
  await page.getByText("今天做点什么？").waitFor();
  await page.setViewportSize(PHONE);
  await page.getByRole("textbox").fill("你好");
  await button(page, "发送").click();
  await model.answer("你好！");
  await button(page, "回答得好").waitFor();
  await inspect(page, "chinese");
  await page.goto(`${server.url}/settings/memory`);
  await expectTexts(page.getByRole("radiogroup").locator("label")).toEqual(["事实", "档案", "对话", "文档"]);
  expect(await page.locator("html").getAttribute("lang")).toBe("zh-CN");
  await inspect(page, "chinese-settings");
});

test("the first load has at most 250 kB of gzipped JavaScript", async () => {
  const { page } = await startApp();
  const urls = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  const scripts = urls.filter((url) => url.endsWith(".js")).map((url) => readFileSync(`dist${new URL(url).pathname}`));
  const bytes = scripts.reduce((sum, script) => sum + gzipSync(script, { level: 9 }).length, 0);
  console.log(`First load: ${bytes} bytes in ${scripts.length} scripts`);
  expect([scripts.length > 0, bytes <= 250_000]).toEqual([true, true]);
});
