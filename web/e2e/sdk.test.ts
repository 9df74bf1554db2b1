import { createServer } from "node:http";
import { build, type Rolldown } from "vite";
import { expect, test } from "vitest";
import { button, startStack } from "./support/app";
import { expectTexts, openPage } from "./support/browser";
import { listen } from "./support/listen";
import { ADMIN_TOKEN } from "./support/server";

/** Builds sdk-page and serves it from an origin of its own. */
async function serveSdkPage(): Promise<string> {
  const root = `${import.meta.dirname}/sdk-page`;
  const built = await build({ root, configFile: false, logLevel: "error", build: { write: false, minify: false } });
  const { output } = built as Rolldown.RolldownOutput;
  return listen(
    createServer((request, response) => {
      const file = output.find(({ fileName }) => request.url!.startsWith(`/${fileName}`));
      response.writeHead(file ? 200 : 404, {
        "Content-Type": file?.type === "chunk" ? "text/javascript" : "text/html",
      });
      response.end(file?.type === "chunk" ? file.code : file?.source);
    }),
  );
}

test("the official useStream hook drives a chat, a reload in mid-run, an approval and an edit", async () => {
  const origin = await serveSdkPage();
  const config = { server: { cors_origins: [origin] }, tool_policy: { tools: { bash: "ask" } } };
  const { model, server } = await startStack(config);
  const page = await openPage();
  await page.goto(`${origin}/index.html?url=${server.url}/api/langgraph&key=${ADMIN_TOKEN}`);
  const messages = page.locator("p");
  const idle = () => expectTexts(page.locator("output")).toEqual(["idle"]);
  async function submit(text: string, by = "Send") {
    await page.locator("input").fill(text);
    await button(page, by).last().click();
  }

  await submit("Count");
  const turn = (await model.asked()).say("One,");
  await expectTexts(messages).toEqual(["human: Count", "ai: One,"]);
  await page.reload();
  turn.say(" two.");
  const chat = ["human: Count", "ai: One, two."];
  await expectTexts(messages).toEqual(chat);
  turn.end();
  await idle();

  await submit("Multiply");
  (await model.asked()).say("Asking.").bash("echo $((6 * 7))").end();
  await expectTexts(page.locator("pre")).toEqual([expect.stringContaining("echo $((6 * 7))")]);
  await idle();
  await page.reload();
  await button(page, "Approve").click();
  await model.answer("It is 42.");
  const approved = [...chat, "human: Multiply", "ai: Asking.", "tool: 42", "ai: It is 42."];
  await expectTexts(messages).toEqual(approved);
  await idle();

  await submit("Never mind", "Edit");
  expect((await model.answer("Fine.")).heard("user")).not.toContain("Multiply");
  await expectTexts(messages).toEqual([...chat, "human: Never mind", "ai: Fine."]);
  await idle();
  await button(page, "Other branch").click();
  await expectTexts(messages).toEqual(approved);
});
