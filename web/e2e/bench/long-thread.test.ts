// It prints its figures and judges none of them, since they depend on the machine.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { finished, replies, send, startApp } from "../support/app";

const TURNS = 1000;
const TOKENS = 3000;
const TOKEN_MS = 5;

const answer = (turn: number) =>
  `## Answer ${turn}\n\nThe **tide** turns twice a day, and the harbour dries at low water.\n\n- Check the chart\n- Call the pilot\n\n` +
  (turn % 5 === 0 ? "```python\nprint(sum(range(10)))\n```\n\n| port | depth |\n|-|-|\n| Fowey | 7 |\n\n" : "");

test("a thread of 2,000 messages is opened, and gets 200 tokens a second", async () => {
  const { page, model, server } = await startApp({ swift: { context_window: 1_000_000 } });
  const { thread_id } = (await server.send("POST", "/api/langgraph/threads", { metadata: { graph_id: "agent" } })) as {
    thread_id: string;
  };
  for (let turn = 0; turn < TURNS; turn++) {
    const messages = [
      { type: "human", content: `Question ${turn}` },
      { type: "ai", content: answer(turn) },
    ];
    await server.send("POST", `/api/langgraph/threads/${thread_id}/state`, { values: { messages } });
  }
  const opened: number[] = [];
  for (let trial = 0; trial < 5; trial++) {
    await page.goto(`${server.url}/threads/${thread_id}`, { waitUntil: "commit" });
    const isDrawn = (last: string) =>
      [...document.querySelectorAll("h2")].at(-1)?.textContent === last && performance.now();
    opened.push(Math.round(Number(await (await page.waitForFunction(isDrawn, `Answer ${TURNS - 1}`)).jsonValue())));
  }
  console.log(`From the navigation until the last answer is drawn, in ms: ${opened.join(", ")}`);

  await send(page, "Go on");
  const turn = await model.asked();
  await page.evaluate(
    `window.tasks = []; new PerformanceObserver((list) => tasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask" })`,
  );
  const tokens = Array.from({ length: TOKENS }, (_, nth) => answer(nth))
    .join("")
    .match(/\S+\s+/g)!
    .slice(0, TOKENS);
  const began = performance.now();
  for (const [nth, token] of tokens.entries()) {
    turn.say(token);
    await sleep(began + nth * TOKEN_MS - performance.now());
  }
  turn.say("\n\nThe end.").end();
  await expect
    .poll(() => page.evaluate(`document.querySelector("article:last-of-type").textContent.includes("The end.")`))
    .toBe(true);
  await sleep(2000);
  const tasks = await page.evaluate<number[]>("tasks");
  console.log(`Tasks over 50 ms while ${TOKENS} tokens streamed and the run ended: [${tasks.join(", ")}]`);
  await finished(page, "The end.");
  expect(await replies(page).last().getByRole("heading").count()).toBe(
    tokens.filter((token) => token === "## ").length,
  );
});
