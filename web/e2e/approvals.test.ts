import { expect, test } from "vitest";
import { button, finished, send, startApp, threadIdOf } from "./support/app";
import { inspect } from "./support/browser";

test("the policy set on the page allows, asks and denies", async () => {
  const { page, model } = await startApp();
  const choose = (group: string, name: string) =>
    page.getByRole("radiogroup", { name: group, exact: true }).getByRole("radio", { name }).check();
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("link", { name: "Tool policy" }).click();
  await choose("bash", "Ask");
  await choose("write_file", "Deny");
  await button(page, "Add a pattern").click();
  await page.keyboard.type("echo *");
  await choose("Choice for pattern 1", "Allow");
  await button(page, "Save policy").click();
  await page.getByText("Saved.").waitFor();
  await inspect(page, "policy");
  await page.reload();
  expect(await page.getByRole("textbox", { name: "Pattern 1" }).inputValue()).toBe("echo *");

  await page.getByRole("link", { name: "New thread" }).click();
  await send(page, "Try things");
  (await model.asked()).bash("echo allowed").call("write_file", { path: "denied.txt", content: "x" }).end();
  const second = await model.asked();
  expect(second.heard("tool")).toMatch(/^allowed/);
  second.bash("test -e denied.txt || printf 'never %s' written").end();
  await button(page, "Approve").click();
  expect((await model.answer("Done.")).heard("tool")).toContain("never written");
  await finished(page, "Done.");
});

test("calls that wait through a restart are approved, edited and rejected together", async () => {
  const { page, model, server } = await startApp({ tool_policy: { tools: { bash: "ask" } } });
  await send(page, "Make three files");
  (await model.asked()).bash("touch approved", "Make the first").bash("touch original").bash("touch rejected").end();
  const calls = page.getByRole("region", { name: "Approval" }).getByRole("group", { name: "bash" });
  await calls.first().waitFor();
  await server.kill();
  await server.restart();
  await page.reload();

  await button(calls.nth(0), "Approve").click();
  await button(calls.nth(1), "Edit").click();
  await page.getByRole("textbox", { name: "Command" }).fill("touch edited");
  await inspect(page, "approval");
  await button(page, "Approve the edit").click();
  await button(calls.nth(2), "Reject").click();
  await page.keyboard.type("Two are enough");
  await button(calls.nth(2), "Reject").click();

  const told = await model.asked();
  expect(told.heard("tool")).toContain("Two are enough");
  told.call("ls", { path: "/mnt/user-data/workspace" }).end();
  const listing = (await model.answer("Made two.")).request.messages.findLast(({ role }) => role === "tool");
  expect(listing?.content?.match(/approved|original|edited|rejected/g)).toEqual(["approved", "edited"]);
  await finished(page, "Made two.");
  await button(page, "Run touch edited").waitFor();
});

test("a page that is behind cannot approve a call that it has not shown", async () => {
  const { page, model, server } = await startApp({ tool_policy: { tools: { bash: "ask" } } });
  const approval = page.getByRole("region", { name: "Approval" });
  const approveElsewhere = () =>
    server
      .request(`/api/langgraph/threads/${threadIdOf(page)}/runs/wait`, {
        method: "POST",
        body: JSON.stringify({ assistant_id: "lead_agent", command: { resume: { decisions: [{ type: "approve" }] } } }),
      })
      .then((response) => response.text());
  await send(page, "Tidy up");
  (await model.asked()).bash("echo shown").end();
  await approval.getByText("shown").waitFor();

  const first = approveElsewhere();
  (await model.asked()).bash("echo unseen").end();
  await first;
  await button(page, "Approve").click();
  await approval.getByText("unseen").waitFor();

  const second = approveElsewhere();
  await model.answer("Tidied.");
  await second;
  await button(page, "Approve").click();
  await finished(page, "Tidied.");
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a new message skips a call that waits, which then shows as not run", async () => {
  const { page, model } = await startApp({ tool_policy: { tools: { bash: "ask" } } });
  await send(page, "Tidy up");
  (await model.asked()).bash("echo $((6 * 7))", "Tidy").end();
  await button(page, "Approve").waitFor();
  await send(page, "Never mind");
  expect((await model.answer("Left alone.")).heard("tool")).not.toContain("42");
  await finished(page, "Left alone.");
  await inspect(page, "skipped");
  await button(page, "Tidy Not run").waitFor();
  expect(await button(page, "Approve").count()).toBe(0);
});
