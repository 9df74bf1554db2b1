import { expect, test } from "vitest";
import { button, finished, send, startApp, threadIdOf } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

const BOAT = "My sailboat <b>Marlinspike</b> is moored in Falmouth harbour.";
const WHERE = "Where is my sailboat Marlinspike moored?";

test("an answer shows what was recalled and where from, and a thread can opt out", async () => {
  const { page, model, server } = await startApp({ memory: {} });
  const pending = async () => (await server.send("GET", "/api/memory/status")).pending;
  async function ask(text: string, reply: string) {
    await send(page, text);
    const turn = await model.answer(reply);
    await finished(page, reply);
    await expect.poll(pending).toBe(0);
    return turn.heard("user");
  }

  await ask(BOAT, "Noted.");
  const source = threadIdOf(page);
  expect(await page.getByRole("button", { name: /^Recalled/ }).count()).toBe(0);
  await server.send("POST", "/api/memory/facts", { content: "The sailboat Marlinspike is moored there until May." });

  await page.goto(server.url);
  expect(await ask(WHERE, "In Falmouth.")).toContain(BOAT);
  await page.getByRole("button", { name: /^Recalled \d+ memories/ }).click();
  const list = page.getByRole("list", { name: "Recalled memories" });
  await expectTexts(list.getByRole("listitem")).toContainEqual(expect.stringContaining(BOAT));
  expect(await list.getByRole("link", { name: "A saved fact" }).getAttribute("href")).toContain(
    "/settings/memory?fact=",
  );
  await inspect(page, "recalled");
  await list.getByRole("link", { name: /^You said this on/ }).click();
  await expect.poll(() => threadIdOf(page)).toBe(source);

  await page.setViewportSize({ width: 390, height: 760 });
  await button(page, "Memory").click();
  await button(page, "Turn memory off").click();
  await button(page, "Turn memory on").waitFor();
  await inspect(page, "memory-off");
  await page.reload();
  await button(page, "Memory off").waitFor();

  await page.goto(server.url);
  const heard = await ask(WHERE, "I only know that it is until May.");
  expect([heard.includes("until May"), heard.includes("harbour")]).toEqual([true, false]);

  await page.goto(server.url);
  await button(page, "Memory").click();
  await button(page, "Turn memory off").click();
  await page.keyboard.press("Escape");
  expect(await ask(WHERE, "I cannot know.")).not.toContain("<memory>");
  await button(page, "Memory off").waitFor();
});
