import { expect, test } from "vitest";
import { button, download, finished, OUTPUTS, replies, send, startApp, threadIdOf } from "./support/app";
import { expectTexts, inspect } from "./support/browser";
import type { Model } from "./support/model";

const LIST = `${OUTPUTS}/list.txt`;

/** Adds a line to the list, and answers with all that the list then holds. */
async function addToList(model: Model, item: string) {
  (await model.asked()).bash(`echo ${item} >> ${LIST}; echo $(cat ${LIST})`).end();
  const turn = await model.asked();
  turn.say(`List: ${turn.request.messages.findLast(({ role }) => role === "tool")?.content}`).end();
}

async function startWithTwoTurns() {
  const app = await startApp();
  for (const item of ["apples", "bread"]) {
    await send(app.page, `Add ${item}`);
    await addToList(app.model, item);
    await finished(app.page, item);
  }
  return app;
}

test("each turn shows its change as a diff, and gives the file as it was then", async () => {
  const { page } = await startWithTwoTurns();
  const turns = page.locator("article");
  await button(turns.last(), "1 file changed").click();
  await expectTexts(turns.last().getByRole("row")).toEqual(["1\t1\t\tapples", "\t2\t+\tbread"]);
  await inspect(page, "diff");

  const saved = await download(page, turns.first().getByRole("link", { name: "Download list.txt" }));
  expect(saved.bytes.toString()).toBe("apples\n");
});

test("the last turn's diff opens within sight", async () => {
  const { page } = await startWithTwoTurns();
  await page.setViewportSize({ width: 1360, height: 480 });
  await button(page, "1 file changed").last().click();
  const row = page.getByRole("row").last();
  await row.waitFor();
  const isOnTop = (element: Element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 4, y + height / 2));
  };
  await expect.poll(() => row.evaluate(isOnTop)).toBe(true);
});

test("an edit starts from its turn's files, and the old version carries on with its own", async () => {
  const { page, model } = await startWithTwoTurns();
  await button(page, "Edit the message").last().click();
  await page.getByLabel("Edited message").fill("Add cheese");
  await inspect(page, "edit");
  await page.keyboard.press("Enter");
  await addToList(model, "cheese");
  await finished(page, "cheese");
  await expectTexts(replies(page)).toEqual(["List: apples", "List: apples cheese"]);
  await expectTexts(page.getByRole("group", { name: "Versions" })).toEqual(["2 / 2"]);

  await button(page, "Previous version").click();
  await expectTexts(replies(page)).toEqual(["List: apples", "List: apples bread"]);
  await inspect(page, "earlier-version");
  await send(page, "Add dates");
  await addToList(model, "dates");
  await finished(page, "dates");
  await expectTexts(replies(page)).toEqual(["List: apples", "List: apples bread", "List: apples bread dates"]);

  await button(page, "Next version").click();
  await expectTexts(replies(page)).toEqual(["List: apples", "List: apples cheese"]);
});

test("an edited message keeps its attachment", async () => {
  const { page, model } = await startApp();
  const file = { name: "note.txt", mimeType: "text/plain", buffer: Buffer.from("a kept note") };
  await page.locator("input[type=file]").setInputFiles(file);
  await send(page, "Ignore this");
  await model.answer("Ignored.");
  await finished(page, "Ignored.");

  await button(page, "Edit the message").click();
  await page.getByLabel("Edited message").fill("Read this");
  await button(page, "Send the edit").click();
  const turn = await model.asked();
  expect(JSON.stringify(turn.request.messages)).toContain("note.txt");
  turn.call("read_file", { path: "/mnt/user-data/uploads/note.txt" }).end();
  expect((await model.answer("Read.")).heard("tool")).toContain("a kept note");
  await finished(page, "Read.");
  await button(page, "Open note.txt").waitFor();
});

test("regenerate makes a turn again from its files, also across a reload", async () => {
  const { page, model } = await startWithTwoTurns();
  await button(page, "Regenerate").last().click();
  const turn = (await model.asked()).say("Again.");
  await expectTexts(replies(page)).toEqual(["List: apples", "Again."]);
  await page.reload();
  await expectTexts(replies(page)).toEqual(["List: apples", "Again."]);
  turn.bash("true").end();
  await addToList(model, "rolls");
  await finished(page, "List: apples rolls");

  await button(page, "Previous version").click();
  await expectTexts(replies(page)).toEqual(["List: apples", "List: apples bread"]);
  await button(page, "Show the newest").click();
  await expectTexts(replies(page)).toEqual(["List: apples", "Again.", "List: apples rolls"]);
});

test("a regeneration that is stopped leaves the old answer within reach", async () => {
  const { page, model } = await startWithTwoTurns();
  await button(page, "Regenerate").last().click();
  (await model.asked()).say("Half");
  await expectTexts(replies(page)).toEqual(["List: apples", "Half"]);
  await button(page, "Stop").click();

  await button(page, "Previous version").click();
  await expectTexts(replies(page)).toEqual(["List: apples", "List: apples bread"]);
  await send(page, "Add dates");
  await addToList(model, "dates");
  await finished(page, "List: apples bread dates");
});

test("a branch into a new thread has that turn's files, and the original keeps its own", async () => {
  const { page, model, server } = await startWithTwoTurns();
  const original = threadIdOf(page);
  await button(page, "Branch into a new thread").first().click();
  await expectTexts(replies(page)).toEqual(["List: apples"]);
  expect(threadIdOf(page)).not.toBe(original);
  await page.getByRole("link", { name: "Branch: Add apples" }).waitFor();

  await send(page, "Add eggs");
  await addToList(model, "eggs");
  await finished(page, "List: apples eggs");
  expect(await (await server.request(`/api/threads/${original}/artifacts${LIST}`)).text()).toBe("apples\nbread\n");
});
