import { expect, test } from "vitest";
import { button, composer, finished, replies, send, signIn, startApp, startStack } from "./support/app";
import { expectTexts, inspect, openPage } from "./support/browser";
import { openGate, WAIT_AT_GATE } from "./support/gate";
import { startRelay } from "./support/relay";

test("a reload in mid-reply loses and doubles no text", async () => {
  const { page, model } = await startApp();
  await send(page, "Count");
  (await model.asked()).say("Looking.").bash("true").end();
  const turn = (await model.asked()).say("One, ").say("two,");
  await expectTexts(replies(page)).toEqual(["Looking.", "One, two,"]);

  await page.reload();
  await expectTexts(replies(page)).toEqual(["Looking.", "One, two,"]);
  turn.say(" three.");
  await expectTexts(replies(page)).toEqual(["Looking.", "One, two, three."]);
  turn.end();
  await finished(page, "three.");
  await expectTexts(replies(page)).toEqual(["Looking.", "One, two, three."]);
});

test("a dropped connection resumes from the last event seen", async () => {
  const { model, server } = await startStack();
  const network = await startRelay(server.url);
  const page = await openPage();
  await signIn(page, network.url);
  await send(page, "Count");
  const turn = (await model.asked()).say("**One**,");
  await expectTexts(replies(page)).toEqual(["One,"]);

  network.cut();
  await page.getByText("Reconnecting…").waitFor();
  turn.say(" two,");
  const rejoined = page.waitForResponse(/\/stream$/);
  network.mend();
  expect((await rejoined).request().headers()["last-event-id"]).toMatch(/^\d+-\d+$/);
  turn.say(" three.");
  await expectTexts(replies(page)).toEqual(["One, two, three."]);
  await page.getByText("Reconnecting…").waitFor({ state: "detached" });
});

test("a reply cut short by a killed server is withdrawn and made again", async () => {
  const { page, model, server } = await startApp();
  await send(page, "Count");
  (await model.asked()).say("One, tw");
  await expectTexts(replies(page)).toEqual(["One, tw"]);

  await server.kill();
  await page.getByText("Reconnecting…").waitFor();
  await server.restart();
  const again = (await model.asked()).say("One, two, three.");
  await expectTexts(replies(page)).toEqual(["One, two, three."]);
  again.end();
  await finished(page, "three.");
  await expectTexts(replies(page)).toEqual(["One, two, three."]);
});

test("a command in flight when the server is killed shows its whole output once", async () => {
  const { page, model, server } = await startApp();
  await send(page, "Count");
  (await model.asked()).bash(`echo one; ${WAIT_AT_GATE}; echo two`, "Count").end();
  const output = page.getByRole("group", { name: "Output" });
  await expectTexts(output).toEqual(["one"]);

  await server.kill();
  await server.restart();
  await openGate(server, page);
  await model.answer("Counted.");
  await finished(page, "Counted.");
  await button(page, "Count").click();
  await expectTexts(output).toEqual(["one\ntwo"]);
});

test("a reply that the model breaks off is withdrawn while it is retried", async () => {
  const { page, model } = await startApp();
  await send(page, "Count");
  const broken = (await model.asked()).say("One, tw");
  await expectTexts(replies(page)).toEqual(["One, tw"]);
  broken.drop();
  const again = await model.asked();
  await page.getByText("Trying the model again").waitFor();
  await expectTexts(replies(page)).toEqual([]);
  again.say("One, two.");
  await expectTexts(replies(page)).toEqual(["One, two."]);
});

test("a failed run says why, also after a reload, and can be tried again", async () => {
  const { page, model } = await startApp();
  await send(page, "Hello");
  (await model.asked()).refuse(400, "This model has been retired.");
  const failure = page.getByRole("alert").filter({ hasText: "This model has been retired." });
  await failure.waitFor();
  await page.reload();
  await failure.waitFor();
  await inspect(page, "failed");

  await button(page, "Try again").click();
  await model.answer("Hello again.");
  await finished(page, "Hello again.");
  expect(await page.locator("article").count()).toBe(1);
});

test("a failure stays in its place when a queued message follows it", async () => {
  const { page, model } = await startApp();
  await send(page, "First");
  const first = await model.asked();
  await button(page, "Stop").waitFor();
  await composer(page).fill("Second");
  await button(page, "Queue").click();
  await page.getByRole("list", { name: "Waiting messages" }).waitFor();
  first.refuse(400, "This request is refused.");
  await model.answer("Answer 2");
  await finished(page, "Answer 2");

  const inOrder = ["First", "This request is refused.", "Answer 2"].map(
    (text) => expect.stringContaining(text) as string,
  );
  const shown = page.locator("article, [role=alert]");
  await expectTexts(shown).toEqual(inOrder);
  await page.reload();
  await expectTexts(shown).toEqual(inOrder);
  await inspect(page, "past-failure");
});

test("stop ends a running command, and the agent can be told to continue", async () => {
  const { page, model } = await startApp();
  await send(page, "Wait");
  (await model.asked()).bash(`echo begun; ${WAIT_AT_GATE}`).end();
  await expectTexts(page.getByRole("group", { name: "Output" })).toEqual(["begun"]);
  await button(page, "Stop").click();
  await page.getByText("Stopped.").waitFor();
  await inspect(page, "stopped");

  await button(page, "Continue").click();
  expect((await model.answer("Carried on.")).heard("tool")).not.toBe("");
  await finished(page, "Carried on.");
});

test("queued messages outlast a reload, run in order, and can be taken back", async () => {
  const { page, model } = await startApp();
  await send(page, "First");
  const first = (await model.asked()).say("Answer 1");
  await replies(page).waitFor();
  const waiting = page.getByRole("list", { name: "Waiting messages" }).getByRole("listitem");
  for (const text of ["Second", "A mistake", "Third"]) {
    await composer(page).fill(text);
    await button(page, "Queue").click();
    await waiting.getByText(text).waitFor();
  }

  await page.reload();
  await button(waiting.filter({ hasText: "A mistake" }), "Take back").click();
  await expect.poll(() => composer(page).inputValue()).toBe("A mistake");
  await expectTexts(waiting).toEqual(["Queued\nSecond", "Queued\nThird"]);
  await inspect(page, "queue");

  first.end();
  expect((await model.answer("Answer 2")).heard("user")).not.toContain("Third");
  expect((await model.answer("Answer 3")).heard("user")).not.toContain("A mistake");
  await finished(page, "Answer 3");
  await expectTexts(replies(page)).toEqual(["Answer 1", "Answer 2", "Answer 3"]);
  expect(await waiting.count()).toBe(0);
});

test("a steering message outlasts a reload, and reaches the model at the run's next step", async () => {
  const { page, model } = await startApp();
  await send(page, "Draw a chart");
  const first = (await model.asked()).say("Starting.");
  await replies(page).waitFor();
  await composer(page).fill("Make it blue");
  await button(page, "Steer").click();
  const waiting = page.getByRole("list", { name: "Waiting messages" });
  await expectTexts(waiting).toEqual(["Steering\nMake it blue"]);
  await page.reload();
  await expectTexts(waiting).toEqual(["Steering\nMake it blue"]);

  first.bash("true").end();
  const next = await model.asked();
  expect(next.heard("user")).toContain("Make it blue");
  await page.locator("article").getByText("Make it blue").waitFor();
  await waiting.waitFor({ state: "detached" });
  next.say("Blue it is.").end();
  await finished(page, "Blue it is.");
});
