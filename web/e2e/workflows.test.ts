import { expect, test } from "vitest";
import { button, startApp, threadIdOf } from "./support/app";
import { inspect } from "./support/browser";

const WRITTEN = `description: Counts words.
inputs:
  texts: {type: array}
steps:
  - id: count
    agent: text-stats
    for_each: inputs.texts
    input:
      text: \${{ item }}
`;

test("a template is run on an upload, and a workflow is generated, mended, saved, run and deleted", async () => {
  const { page, model, server } = await startApp();
  const link = (name: string) => page.getByRole("link", { name });
  const openList = () => page.getByRole("link", { name: "Workflows", exact: true }).click();
  const definition = page.getByLabel("Definition");
  const stored = async (path: string) => (await (await server.request(path)).json()) as Record<string, unknown>;

  await openList();
  await link("csv-report").click();
  await page.getByText("Valid, with 2 steps.").waitFor();
  await button(page, "Run").click();
  await page.getByText("“data” is required.").waitFor();
  const buffer = Buffer.from("town,sales\nLyon,3\nGraz,5\n");
  await page.locator("input[type=file]").setInputFiles({ name: "sales.csv", mimeType: "text/csv", buffer });
  await inspect(page, "workflow-template");
  await button(page, "Run").click();
  await page.getByText("The agent has finished.").waitFor({ state: "attached" });
  await page.getByText("report.html").first().waitFor();
  await page.getByRole("button", { name: "Regenerate" }).click();
  await page.getByText("report_1.html").first().waitFor();

  await openList();
  await link("New workflow").click();
  model.onAside((turn) => turn.say("```yaml\n" + WRITTEN + "```").end());
  await page.getByLabel("Describe it").fill("Count the words of some texts");
  await button(page, "Generate").click();
  await expect.poll(() => definition.inputValue()).toBe(WRITTEN);
  await definition.fill(WRITTEN.replace("for_each", "foreach"));
  await page.getByRole("alert").getByText("Did you mean for_each?").waitFor();
  expect(await button(page, "Run").isDisabled()).toBe(true);
  await inspect(page, "workflow-faults");
  await page.reload();
  expect(await definition.inputValue()).toContain("foreach");
  await definition.fill(`# Mine\n${WRITTEN}`);
  await page.getByLabel("Name").fill("Word count");
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  expect((await stored("/api/workflows/word-count")).text).toBe(`# Mine\n${WRITTEN}`);

  await page.getByLabel("texts").fill("one\none two three");
  await button(page, "Run").click();
  await page.getByText("The agent has finished.").waitFor({ state: "attached" });
  expect(await stored(`/api/langgraph/threads/${threadIdOf(page)}/state`)).toMatchObject({
    values: { outputs: { count: [{ words: 1 }, { words: 3 }] } },
  });

  await openList();
  await link("word-count Counts words.").click();
  await page.getByLabel("texts").fill("[7]");
  await button(page, "Run").click();
  await button(page, "Try again").waitFor();
  await button(page, "Try again").click();
  await expect.poll(() => page.getByRole("article").getByText("Run the workflow word-count.").count()).toBe(2);

  await openList();
  await link("word-count Counts words.").waitFor();
  await inspect(page, "workflows");
  await link("word-count Counts words.").click();
  await page.setViewportSize({ width: 390, height: 800 });
  await page.getByText("Valid, with 1 step.").waitFor();
  await inspect(page, "workflow-phone");
  await button(page, "Delete workflow").click();
  await button(page, "Delete").click();
  await link("New workflow").waitFor();
  expect((await stored("/api/workflows")).workflows).toEqual([]);
});

test("a choice, a number and a checkbox reach the steps as their own types", async () => {
  const { page, server } = await startApp();
  const inputs = {
    size: { choices: ["small", "very large"] },
    copies: { type: "integer" },
    urgent: { type: "boolean", default: false },
  };
  const steps = [
    {
      id: "count",
      agent: "text-stats",
      if: "inputs.urgent && inputs.copies > 2",
      input: { text: "${{ inputs.size }}" },
    },
  ];
  await server.send("PUT", "/api/workflows/order", { definition: { inputs, steps } });
  await page.goto(`${server.url}/workflows/order`);
  await page.getByLabel("size", { exact: true }).selectOption("very large");
  await page.getByLabel("copies", { exact: true }).fill("three");
  await page.getByLabel("urgent", { exact: true }).check();
  await button(page, "Run").click();
  await page.getByRole("alert").getByText("copies").waitFor();
  await page.getByLabel("copies", { exact: true }).fill("3");
  await button(page, "Run").click();
  await page.getByText("The agent has finished.").waitFor({ state: "attached" });
  expect(await server.send("GET", `/api/langgraph/threads/${threadIdOf(page)}/state`)).toMatchObject({
    values: { outputs: { count: { words: 2 } } },
  });
});
