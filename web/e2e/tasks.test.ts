import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, finished, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";
import type { Model, Turn } from "./support/model";

const PHONE = { width: 375, height: 700 };
const USED = { input: 1000, cached: 0, output: 200 };

const graph = (page: Page) => page.getByRole("list", { name: "Tasks" });
const node = (page: Page, name: string) => page.getByTitle(name, { exact: true });
const panel = (page: Page) => page.getByRole("complementary", { name: "Task" });
const reaches = (page: Page, name: string, status: string) =>
  node(page, name).getByRole("img", { name: status }).waitFor();
const task = (id: string, ...depends_on: string[]) => ({
  id,
  description: id,
  subagent_type: "general-purpose",
  prompt: `Your part is ${id}.`,
  depends_on,
});

/** The requests of tasks that run side by side, in the order of `ids`. */
async function askedBy<const Ids extends string[]>(model: Model, ...ids: Ids) {
  const turns: Turn[] = [];
  while (turns.length < ids.length) turns.push(await model.asked());
  const own = ids.map((id) => turns.find((turn) => turn.heard("user").includes(`Your part is ${id}.`))!);
  return own as { [At in keyof Ids]: Turn };
}

async function sendInUltra(page: Page, text: string) {
  await page.getByRole("button", { name: /^Mode: / }).click();
  await page.getByRole("radio", { name: /^Ultra/ }).check();
  await page.keyboard.press("Escape");
  await send(page, text);
}

test("a graph is drawn live, through a reload and a crash, and each node opens its transcript", async () => {
  const pricing = { input_per_million: 10, output_per_million: 50, currency: "USD" };
  const { page, model, server } = await startApp({ swift: { pricing } });
  await sendInUltra(page, "Compare the markets");
  const lead = await model.asked();
  expect(lead.request.tools?.map((tool) => tool.function.name)).toEqual(
    expect.arrayContaining(["run_tasks", "write_todos"]),
  );
  const tasks = [task("north"), task("south"), task("west"), task("compare", "north", "south"), task("map", "west")];
  lead.call("run_tasks", { tasks: [...tasks, task("report", "compare", "north")] }).end();

  const [north, south, west] = await askedBy(model, "north", "south", "west");
  north.say("North sells 40.").end(USED);
  west.refuse(400, "The west is closed.");
  south.bash("echo 25", "Counting the south").end(USED);
  const [counted] = await askedBy(model, "south");
  async function expectMidway() {
    await reaches(page, "north", "Done");
    await reaches(page, "west", "Failed");
    await reaches(page, "map", "Skipped");
    await reaches(page, "compare", "Waiting");
    await reaches(page, "south", "Running");
  }
  await expectMidway();
  await page.reload();
  await expectMidway();
  await node(page, "south").getByText("Counting the south").waitFor();
  expect(await page.locator("path[marker-end]").count()).toBe(5);
  await inspect(page, "graph");

  await node(page, "south").focus();
  await page.keyboard.press("Enter");
  await panel(page).getByText("Your part is south.").waitFor();
  counted.say("South sells");
  await panel(page).getByText("South sells").waitFor();
  await inspect(page, "graph-transcript");

  await server.kill();
  await server.restart();
  (await askedBy(model, "south"))[0].say("In the south, 25.").end(USED);
  await expectTexts(panel(page).locator(".markdown")).toEqual(["In the south, 25."]);
  await panel(page).getByText("2,400 tokens · 0.04 USD").waitFor();
  await page.keyboard.press("Escape");
  expect(await node(page, "south").evaluate((card) => card === document.activeElement)).toBe(true);
  (await askedBy(model, "compare"))[0].say("North leads.").end(USED);
  (await askedBy(model, "report"))[0].say("Written.").end(USED);
  await model.answer("The north is ahead.");
  await finished(page, "The north is ahead.");

  await page.setViewportSize(PHONE);
  await page.reload();
  await page.getByText("4 of 6 done").waitFor();
  await graph(page).scrollIntoViewIfNeeded();
  await inspect(page, "phone-graph");
  await node(page, "west").click();
  await panel(page).getByRole("alert").getByText("The west is closed.").waitFor();
  await inspect(page, "phone-task");
});

test("an approval says which task asks, and stopping the run stops its tasks", async () => {
  const { page, model } = await startApp({ tool_policy: { tools: { bash: "ask" } } });
  await sendInUltra(page, "Tidy up");
  const asked = { description: "Clear the cache", prompt: "Your part is cache.", subagent_type: "bash" };
  (await model.asked()).call("task", asked).end();
  (await askedBy(model, "cache"))[0].bash("echo cleared").end();

  const approval = page.getByRole("region", { name: "Approval" });
  await approval.getByText("The task Clear the cache (bash) asks:").waitFor();
  await reaches(page, "Clear the cache", "Waiting for you");
  await button(approval, "Clear the cache").click();
  await panel(page).getByText("Your part is cache.").waitFor();
  await inspect(page, "task-approval");
  await button(approval, "Approve").click();
  const [after] = await askedBy(model, "cache");
  expect(after.heard("tool")).toContain("cleared");
  after.say("Nearly there");
  await panel(page).getByText("Nearly there").waitFor();
  await button(page, "Stop").click();
  await reaches(page, "Clear the cache", "Stopped");
});

test("a sub-agent's own task opens from its transcript", async () => {
  const { page, model } = await startApp({ runtime: { subagents: { max_depth: 2 } } });
  const handOver = (turn: Turn, description: string) =>
    turn.call("task", { description, prompt: `Your part is ${description}.`, subagent_type: "general-purpose" }).end();
  await sendInUltra(page, "Go deep");
  handOver(await model.asked(), "outer");
  handOver(await model.asked(), "inner");
  const inner = (await model.asked()).say("At the bottom");
  await node(page, "outer").click();
  await node(page, "inner").click();
  await panel(page).getByText("At the bottom").waitFor();
  await button(page, "Back to the task that started it").click();
  inner.end();
  await reaches(page, "inner", "Done");
  await panel(page).getByText("Your part is outer.").waitFor();
  await page.keyboard.press("Escape");
  await panel(page).waitFor({ state: "detached" });
});
