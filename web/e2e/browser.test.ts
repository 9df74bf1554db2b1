import { expect, test } from "vitest";
import { button, composer, finished, OUTPUTS, replies, send, signIn, startApp, startStack } from "./support/app";
import { expectTexts, HOST_NAME, inspect, openPage } from "./support/browser";
import { MODEL_KEY } from "./support/model";
import { ADMIN_TOKEN, startServer } from "./support/server";

test("a sign-in link works once, and a wrong token is refused with the cause", async () => {
  const server = await startServer({}, undefined);
  const link = await server.link();
  const page = await openPage();
  await page.goto(link);
  await button(page, "Sign out").click();
  await button(page.getByRole("alertdialog"), "Sign out").click();
  await page.getByRole("heading", { name: "Sign in to Brocket" }).waitFor();

  await page.goto(link);
  await expectTexts(page.getByRole("alert")).toEqual(["That link has been used or has expired."]);
  await inspect(page, "sign-in");
  await page.getByLabel("Link or token").fill("a-wrong-token");
  await button(page, "Use the token").click();
  await expectTexts(page.getByRole("alert")).toEqual([expect.stringMatching(/token/)]);
});

test("Enter sends, but not with Shift or while an input method is composing", async () => {
  const { page, model } = await startApp();
  await page.keyboard.insertText("你好");
  for (const init of [{ isComposing: true }, { keyCode: 229 }]) {
    await composer(page).dispatchEvent("keydown", { key: "Enter", ...init });
  }
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.insertText("世界");
  await page.keyboard.press("Enter");
  expect((await model.answer("Hello.")).heard("user")).toContain("你好\n世界");
  await finished(page, "Hello.");
  expect(await page.locator("article").count()).toBe(1);
  expect(await composer(page).evaluate((area) => area === document.activeElement)).toBe(true);
});

test("the app works over plain HTTP by host name", async () => {
  const { model, server } = await startStack();
  const page = await openPage();
  await signIn(page, server.url.replace("127.0.0.1", HOST_NAME));
  expect(await page.evaluate(() => [typeof crypto.randomUUID, typeof navigator.clipboard])).toEqual([
    "undefined",
    "undefined",
  ]);
  await send(page, "Hello");
  await model.answer("Copy me.");
  await finished(page, "Copy me.");

  await button(page, "Copy the reply").click();
  await button(page, "Copied").waitFor();
  await composer(page).press("ControlOrMeta+V");
  expect(await composer(page).inputValue()).toBe("Copy me.");
});

test("markup from a person, a model or a command stays text", async () => {
  const { page, model } = await startApp();
  const markup = "<b class=made>bold</b>";
  await send(page, `${markup} **stars**`);
  (await model.asked()).think(markup).bash(`echo '${markup}'`, "Print").end();
  await model.answer(`Got ${markup} ![pixel](http://${HOST_NAME}/pixel.png) $\\href{javascript:void(0)}{x}$`);
  await finished(page, `Got ${markup} pixel`);
  await button(page, "Reasoning").click();
  await button(page, "Print").click();

  await expectTexts(page.getByRole("group", { name: "Output" })).toEqual([markup]);
  await page.locator("article").getByText(`${markup} **stars**`, { exact: true }).waitFor();
  await page.locator(".katex").waitFor();
  expect(await page.locator(".made, article img, a[href^=javascript]").count()).toBe(0);
});

test("the page follows a growing reply until the person scrolls up", async () => {
  const { page, model } = await startApp();
  await send(page, "Go on");
  const turn = await model.asked();
  async function write(part: number) {
    turn.say(`${"Some text with $x^2$.\n\n".repeat(30)}End of part ${part}\n\n`);
    await page.getByText(`End of part ${part}`).waitFor();
  }
  const inView = async (part: number) => {
    const { y } = (await page.getByText(`End of part ${part}`).boundingBox())!;
    return y > 0 && y < (await composer(page).boundingBox())!.y;
  };

  await write(1);
  for (let times = 0; times < 20; times++) await composer(page).pressSequentially("a long draft ");
  await write(2);
  await expect.poll(() => inView(2)).toBe(true);

  await page.mouse.move(800, 300);
  await page.mouse.wheel(0, -600);
  await button(page, "Go to the end").waitFor();
  await write(3);
  expect(await inView(3)).toBe(false);
  await button(page, "Go to the end").click();
  await expect.poll(() => inView(3)).toBe(true);
});

test("a person whose session ends signs in again and is back in the thread", async () => {
  const { page, model } = await startApp();
  await send(page, "Hello");
  await model.answer("Still here.");
  await finished(page, "Still here.");
  await page.context().clearCookies();
  await send(page, "Unsent");

  await page.getByLabel("Link or token").fill(ADMIN_TOKEN);
  await page.keyboard.press("Enter");
  await finished(page, "Still here.");
  expect(await composer(page).inputValue()).toBe("Unsent");
});

test("a draft, the chosen model and the theme outlast a reload", async () => {
  const { page, model } = await startApp();
  await button(page, "Model: Swift").click();
  await page.getByRole("menuitemradio", { name: "Deep" }).click();
  await button(page, "Theme").click();
  await page.getByRole("menuitemradio", { name: "Dark" }).click();
  await composer(page).fill("Half a thought");

  await page.reload();
  await button(page, "Send").click();
  const turn = await model.answer("Deep here.");
  expect([turn.request.model, turn.heard("user")]).toEqual(["deep", expect.stringContaining("Half a thought")]);
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
});

test("a model is added, changed without its key being typed again, and removed", async () => {
  const { page, model } = await startApp();
  await page.getByRole("link", { name: "Settings" }).click();
  await button(page, "Add a model").click();
  await page.getByLabel("Base URL").fill(model.url);
  await button(page, "More settings").click();
  await page.getByLabel("Display name").fill("Third");
  await page.getByLabel("API key").fill(MODEL_KEY);
  await button(page, "Save model").click();

  await button(page.getByRole("group", { name: "Third" }), "Change").click();
  expect(await page.getByLabel("API key").inputValue()).toBe("");
  await page.getByLabel("Display name").fill("Renamed");
  await button(page, "Save model").click();
  const row = page.getByRole("group", { name: "Renamed" });
  await button(row, "Test").click();
  await row.getByText("It works").waitFor();
  await inspect(page, "settings");

  await button(row, "Remove").click();
  await button(page.getByRole("alertdialog"), "Remove").click();
  await expect.poll(() => page.getByText("Renamed", { exact: true }).count()).toBe(0);
});

test("the job can be done on a phone", async () => {
  const phone = { viewport: { width: 375, height: 700 }, isMobile: true, hasTouch: true };
  const { page, model } = await startApp({ tool_policy: { tools: { bash: "ask" } } }, phone);
  await inspect(page, "phone-start");
  await send(page, "Write a table of all the regions, with a long title that cannot fit");
  (await model.asked()).bash(`printf 'region,sales\\nN\\366rdlingen,1\\n' > ${OUTPUTS}/a-rather-long-name.csv`).end();
  await button(page, "Approve").waitFor();
  await inspect(page, "phone-approval");
  await button(page, "Approve").tap();

  const turn = (await model.asked()).say(`Written.\n\n|${" heading |".repeat(8)}\n|${"-|".repeat(8)}\n`);
  await replies(page).waitFor();
  await composer(page).fill("And more");
  await inspect(page, "phone-running");
  turn.end();
  await finished(page, "Written.");
  await button(page, "Open a-rather-long-name.csv").waitFor();
  await inspect(page, "phone-thread");
  await button(page, "Open a-rather-long-name.csv").tap();
  await expectTexts(page.getByRole("dialog").getByRole("cell")).toEqual(["Nördlingen", "1"]);
  const topOf = async (name: string) => (await page.getByRole("radio", { name }).boundingBox())!.y;
  expect(await topOf("Source")).toBe(await topOf("Preview"));
  await inspect(page, "phone-panel");
  await button(page, "Close files").tap();

  await button(page, "Show or hide threads").tap();
  await inspect(page, "phone-threads");
  await page.getByRole("link", { name: "Settings" }).tap();
  await page.getByRole("link", { name: "Tool policy" }).tap();
  await button(page, "Add a pattern").waitFor();
  await inspect(page, "phone-settings");
});
