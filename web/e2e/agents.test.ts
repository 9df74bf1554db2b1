import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { button, download, finished, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

async function openTab(page: Page, name: string) {
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("link", { name, exact: true }).click();
}

test("an agent is made, talked to, remembered for its thread, changed and deleted", async () => {
  const { page, model, server } = await startApp();
  await openTab(page, "Agents");
  await page.getByRole("group", { name: "researcher" }).waitFor();
  await button(page, "Add an agent").click();
  await page.getByLabel("Name", { exact: true }).fill("The Poet!");
  await page.getByLabel("Description").fill("Answers in <b>verse</b>");
  await page.getByLabel("Instructions").fill("Answer in couplets.");
  await page.getByRole("radiogroup", { name: "Tools" }).getByLabel("Only these").check();
  await page.getByLabel("Run commands").check();
  await button(page, "Save agent").click();
  await page.getByRole("alert").getByText("hyphens").waitFor();
  await inspect(page, "agent-form");
  await page.getByLabel("Name", { exact: true }).fill("poet");
  await button(page, "Save agent").click();
  const poet = page.getByRole("group", { name: "poet" });
  await poet.getByText("Answers in <b>verse</b>").waitFor();
  await inspect(page, "agents");

  await button(poet, "Talk to it").click();
  await button(page, "Agent: poet").waitFor();
  await send(page, "Greet me");
  const told = async (answer: string) => JSON.stringify((await model.answer(answer)).request.messages);
  expect(await told("Good day to you.")).toContain("Answer in couplets.");
  await finished(page, "Good day to you.");
  await page.evaluate(() => sessionStorage.clear());
  await page.setViewportSize({ width: 375, height: 700 });
  await page.reload();
  await button(page, "Agent: poet").click();
  await inspect(page, "phone-agent-picker");
  await page.getByRole("menuitemradio", { name: /^Lead agent/ }).click();
  await page.setViewportSize({ width: 1360, height: 860 });
  await button(page, "Regenerate").click();
  expect(await told("Hello.")).not.toContain("Answer in couplets.");
  await finished(page, "Hello.");

  await openTab(page, "Agents");
  await button(poet, "Change").click();
  await page.getByLabel("Model", { exact: true }).selectOption("deep");
  await page.getByRole("radiogroup", { name: "Tools" }).getByLabel("All").check();
  await button(page, "Save agent").click();
  await poet.getByText("All tools · Deep").waitFor();
  await button(poet, "Delete").click();
  await button(page.getByRole("alertdialog"), "Delete").click();
  await expect.poll(async () => (await server.request("/api/agents/poet")).status).toBe(404);
});

const SHOUT = `import json, os, sys
request = json.loads(sys.stdin.readline())
text, context = request["params"]["text"], request["context"]
print("the key is", os.environ.get("SHOUT_KEY"), file=sys.stderr)
if text == "crash":
    sys.exit(3)
for path in context["files"]:
    with open(path) as source, open(os.path.join(context["output_dir"], "loud.txt"), "w") as target:
        target.write(source.read().upper())
print(json.dumps({"result": {"loud": text.upper()}}))
`;

function archiveOf(version: string, more: object = {}) {
  const folder = mkdtempSync(join(tmpdir(), "brocket-program-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const input_schema = { type: "object", required: ["text"], properties: { text: { type: "string" } } };
  const manifest = { name: "shout", version, description: "Raises its voice", runtime: "python", entry: "main.py" };
  writeFileSync(join(folder, "agent.yaml"), JSON.stringify({ ...manifest, input_schema, ...more }));
  writeFileSync(join(folder, "main.py"), SHOUT);
  execFileSync("python3", ["-m", "zipfile", "-c", "shout.zip", "agent.yaml", "main.py"], { cwd: folder });
  return join(folder, "shout.zip");
}

test("a program is uploaded, granted a secret, tried, paused after failures and deleted", async () => {
  const { page } = await startApp();
  await openTab(page, "Programs");
  const upload = page.locator("input[accept]");
  await upload.setInputFiles(archiveOf("1.0"));
  const shout = page.getByRole("group", { name: "shout", exact: true });
  await shout.getByText("Ready").waitFor();

  await button(shout, "Hosts and secrets").click();
  await button(shout, "Add a secret").click();
  await shout.getByLabel("Name of secret 1").fill("SHOUT_KEY");
  await shout.getByLabel("Value of secret 1").fill("a-very-private-value");
  await button(shout, "Save access").click();
  await shout.getByText("Saved.").waitFor();
  await inspect(page, "program-grants");

  await button(shout, "Try it").click();
  const input = shout.getByLabel("Input, as JSON");
  async function call(text: unknown) {
    await input.fill(JSON.stringify({ text }));
    await Promise.all([
      page.waitForResponse((it) => it.request().method() === "POST" && it.url().endsWith("/calls")),
      button(shout, "Call").click(),
    ]);
  }
  expect(JSON.parse(await input.inputValue())).toEqual({ text: "" });
  await call(7);
  await shout.getByRole("alert").getByText("text", { exact: true }).waitFor();
  await shout
    .locator("input[type=file]")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("psst") });
  await call("hello");
  const outcome = shout.getByRole("region", { name: "Outcome" });
  await outcome.getByText('"HELLO"').waitFor();
  await expectTexts(outcome.getByRole("group", { name: "Its log" })).toEqual([
    expect.stringMatching(/^the key is (?!None|a-very)/),
  ]);
  expect(String((await download(page, outcome.getByRole("link"))).bytes)).toBe("PSST");
  await button(shout, "Remove a.txt").click();
  await inspect(page, "program-call");

  for (let failures = 0; failures < 3; failures++) await call("crash");
  await shout.getByText("Degraded").waitFor();
  await button(shout, "Recent calls").click();
  await expect.poll(() => shout.getByRole("listitem").first().innerText()).toMatch(/Exit 3 · .*B at most · try 2/);
  await page.setViewportSize({ width: 375, height: 700 });
  await inspect(page, "phone-program-degraded");
  await button(shout, "Load it again").click();
  await shout.getByText("Ready").waitFor();

  await upload.setInputFiles(archiveOf("2.0", { health_check: { params: { text: "crash" } } }));
  await page.getByRole("alert").getByText("health check").first().waitFor();
  await shout.getByText("Python · version 1.0").waitFor();
  await button(shout, "Delete").click();
  await button(page.getByRole("alertdialog"), "Delete").click();
  await expect.poll(() => page.getByText("Raises its voice").count()).toBe(0);
  await upload.setInputFiles(archiveOf("3.0", { health_check: { params: { text: "crash" } } }));
  await shout.getByText("Broken").waitFor();
  await shout.getByRole("alert").getByText("health check").waitFor();
});

test("programs show their parts and results in a thread, and a workflow's step asks its question", async () => {
  const { page, model, server } = await startApp();
  const post = (path: string, body: object) =>
    server.request(`/api/langgraph/${path}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
  expect((await server.request("/api/programs", { method: "POST", body: readFileSync(archiveOf("1.0")) })).ok).toBe(
    true,
  );
  const steps = [
    { id: "each", agent: "shout", for_each: ["one", "two"], input: { text: "${{ item }}" } },
    {
      id: "last",
      agent: "shout",
      approval: "Say it aloud?",
      input: { text: "${{ steps.each.output[1].loud }} it is" },
    },
  ];
  await post("threads", { thread_id: "flow" });
  const run = await post("threads/flow/runs", { assistant_id: "workflow", input: { workflow: { steps } } });
  expect(run.status, await run.text()).toBe(200);
  await page.goto(`${server.url}/threads/flow`);

  const approval = page.getByRole("region", { name: "Approval" });
  const [graph, panel] = [page.getByRole("list", { name: "Tasks" }), page.getByRole("complementary", { name: "Task" })];
  await approval.getByText("Say it aloud?").waitFor();
  expect(await button(approval, "Edit").count()).toBe(0);
  await graph.getByText("2 of 2 done").click();
  await panel.getByLabel("Part").selectOption("each/item-0");
  await panel.getByRole("region", { name: "Result" }).getByText('"ONE"').waitFor();
  await inspect(page, "workflow-graph");
  await button(approval, "Approve").click();
  await graph.getByText("TWO IT IS").waitFor();

  await send(page, "Once more");
  (await model.asked()).call("agent_shout", { text: "again" }).end();
  await model.answer("Shouted.");
  await page.getByRole("button", { name: /AGAIN/ }).click();
  await panel.getByRole("region", { name: "Input" }).getByText('"again"').waitFor();
  await panel.getByRole("region", { name: "Result" }).getByText("AGAIN").waitFor();
});
