// Documents in the page: attaching them, previews, and a folder as a zip.
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, download, finished, OUTPUTS, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

const UPLOADS = "/mnt/user-data/uploads";

const fixture = (name: string) =>
  readFileSync(new URL(`../../crates/documents/tests/fixtures/${name}`, import.meta.url));

const panelOf = (page: Page) => page.getByRole("region", { name: "Files" });

const attached = (page: Page, name: string) => button(page.getByRole("list", { name: "Attached" }), `Open ${name}`);

async function attach(page: Page, names: string[]) {
  const files = names.map((name) => ({ name, mimeType: "application/octet-stream", buffer: fixture(name) }));
  await page.locator("input[type=file]").setInputFiles(files);
}

test("attached documents are previewed, and one without text says why", async () => {
  const { page, model } = await startApp();
  const scripts: string[] = [];
  page.on("request", (request) => scripts.push(request.url()));
  await attach(page, ["sales.ods", "report.docx", "deck.pptx", "chromium.pdf", "scan.pdf", "locked.xlsx"]);
  await send(page, "Read these.");
  const turn = await model.asked();
  expect(turn.heard("user")).toContain(`Read it as Markdown in "${UPLOADS}/report.docx.converted.md"`);
  turn.say("I have read them.").end();
  await finished(page, "I have read them.");
  await expectTexts(page.getByText("No text could be taken")).toEqual([
    expect.stringContaining("as in a scan"),
    expect.stringContaining("protected by a password"),
  ]);

  const panel = panelOf(page);
  await attached(page, "sales.ods").click();
  const row = ["4", "", "2024-03-01", "8:30:00", "00123", "$1,234.50", "12.5%", "a | b\n<b>c</b>"];
  await expectTexts(panel.locator("tbody tr").nth(2).locator("th, td")).toEqual(row);
  await inspect(page, "document-sheets");
  await panel.getByRole("radio", { name: "Rates (hidden)" }).check();
  await panel.getByRole("cell", { name: "CHF" }).waitFor();
  expect(scripts.join()).not.toMatch(/assets\/(word|slides)-/);

  const frame = panel.frameLocator("iframe");
  const pictureWidth = () => frame.locator("img").evaluate((image: HTMLImageElement) => image.naturalWidth);
  await attached(page, "report.docx").click();
  await frame.getByText("Write <script>alert(1)</script> as text.").waitFor();
  await expect.poll(pictureWidth).toBe(240);

  await attached(page, "deck.pptx").click();
  await frame.getByText("Harbour plan").waitFor();
  await expect.poll(pictureWidth).toBe(240);
  await frame.locator("canvas").first().waitFor();
  await panel.getByText("Loading…").waitFor({ state: "detached" });
  await inspect(page, "document-slides");
  expect(scripts.join()).toMatch(/assets\/slides-/);
  await panel.getByRole("radio", { name: "Text" }).check();
  await panel.getByText("Mention the fog.").waitFor();

  const served = page.waitForResponse((it) => it.url().includes("chromium.pdf") && it.request().isNavigationRequest());
  await attached(page, "chromium.pdf").click();
  expect((await served).headers()["content-type"]).toBe("application/pdf");
  const viewer = () => page.frames().find((it) => it.url().startsWith("chrome-extension:"));
  await expect.poll(async () => (await viewer()?.locator("#pagelength").textContent())?.trim()).toBe("2");
  await inspect(page, "document-pdf");
  await panel.getByRole("radio", { name: "Text" }).check();
  await panel.getByRole("heading", { name: "港口报告" }).waitFor();

  await attached(page, "locked.xlsx").click();
  await expectTexts(panel.getByRole("alert")).toEqual([expect.stringContaining("protected by a password")]);
});

test("a document's links run no script, an earlier turn shows its own version, and a folder is a zip", async () => {
  const { page, model } = await startApp();
  await attach(page, ["links.docx", "report.docx"]);
  for (const [name, reply] of [
    ["links.docx", "First draft."],
    ["report.docx", "Second draft."],
  ] as const) {
    await send(page, "Write it.");
    const turn = await model.asked();
    turn.bash(`cp ${UPLOADS}/${name} ${OUTPUTS}/draft.docx`);
    turn.call("present_files", { filepaths: [`${OUTPUTS}/draft.docx`] }).end();
    (await model.asked()).say(reply).end();
    await finished(page, reply);
  }
  const panel = panelOf(page);
  const frame = panel.frameLocator("iframe");
  const drafts = button(page.locator("article"), "Open draft.docx");
  await drafts.last().click();
  await frame.getByText("Harbour report").waitFor();

  await drafts.first().click();
  const title = await page.title();
  await frame.getByText("Run a script").click();
  await frame.getByText("Open the app").click();
  await frame.getByText("Run a script").waitFor();
  expect([await page.title(), page.context().pages().length]).toEqual([title, 1]);
  expect(await frame.locator("iframe, script").count()).toBe(0);

  // Should a viewer let markup through, the frame refuses even what the app's own policy allows.
  page.removeAllListeners("console");
  const refused = await frame.locator("body").evaluate((body) => {
    const refusal = (tag: "script" | "img") =>
      new Promise((resolve) => {
        const element = Object.assign(document.createElement(tag), { src: `/${tag}` });
        document.addEventListener("securitypolicyviolation", (event) => {
          if (event.blockedURI.endsWith(`/${tag}`)) resolve(event.effectiveDirective);
        });
        body.append(element);
      });
    return Promise.all([refusal("script"), refusal("img")]);
  });
  expect(refused).toEqual(["script-src-elem", "img-src"]);

  await button(panel, "All files").click();
  await inspect(page, "folder-zips");
  const zip = await download(page, panel.getByRole("link", { name: "Download outputs as a zip" }));
  expect([zip.name, zip.bytes.subarray(0, 2).toString()]).toEqual(["outputs.zip", "PK"]);
  expect(zip.bytes.includes("outputs/draft.docx")).toBe(true);
});
