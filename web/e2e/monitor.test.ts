import { expect, test } from "vitest";
import { button, confirm, finished, group, link, PHONE, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

test("the monitor lists and cancels runs, tells of one that asks, and shows each step's request", async () => {
  const config = {
    tool_policy: { tools: { bash: "ask" } },
    swift: { pricing: { input_per_million: 2, output_per_million: 8 } },
  };
  const { page, model } = await startApp(config, { permissions: ["notifications"] });
  await send(page, "Tidy up");
  const tidying = await model.asked();
  await link(page, "New thread").click();
  await send(page, "Think for ever");
  await model.asked();
  await page.getByRole("link", { name: /^Activity/ }).click();
  const rows = (name: string) => page.getByRole("list", { name }).getByRole("listitem");
  await expect.poll(() => rows("At work").count()).toBe(2);

  // A headless browser always has the focus, and shows no notification.
  await page.evaluate(`document.hasFocus = () => false; window.told = [];
    window.Notification = class { static permission = "granted"; constructor(title, { body }) { told.push([title, body]); } }`);
  tidying.bash("echo swept").end({ input: 1200, cached: 0, output: 30 });
  await expectTexts(rows("Waiting for you")).toEqual([expect.stringContaining("bash: echo swept")]);
  await expect.poll(() => page.evaluate("told")).toEqual([["Tidy up", "Needs your approval"]]);
  await inspect(page, "activity");
  await button(rows("At work"), "Cancel").click();
  await expectTexts(rows("Ended lately")).toEqual([expect.stringContaining("Cancelled")]);

  await page.getByRole("log", { name: "Notifications" }).getByRole("link").click();
  await button(page, "Approve").click();
  const last = await model.asked();
  last.say("Swept.").end({ input: 1300, cached: 0, output: 5 });
  await finished(page, "Swept.");
  await button(page, "More for this thread").click();
  await page.getByRole("menuitem", { name: "Timeline" }).click();
  await expectTexts(rows("Steps")).toContainEqual(
    expect.stringMatching(/Model · swift[^]*1,300 tokens in, 5 out · 0.0026 USD/),
  );
  await button(page, "The request").click();
  expect(JSON.parse(await page.locator("pre").innerText())).toEqual(last.request);
  await inspect(page, "timeline");
  await page.setViewportSize(PHONE);
  await inspect(page, "timeline-phone");
});

test("a schedule is made in the person's time zone, run, changed, paused and deleted", async () => {
  const { page, model } = await startApp({}, { timezoneId: "Europe/Berlin" });
  await link(page, "Schedules").click();
  await button(page, "New schedule").click();
  await page.getByLabel("Name").fill("Briefing");
  await page.getByLabel("Task").fill("Summarise the news");
  await page.getByLabel("Repeats").selectOption("Every month");
  await page.getByLabel("At", { exact: true }).fill("07:30");
  await page.getByText(/^Next: .* 7:30/).waitFor();
  await inspect(page, "schedule-form");
  await button(page, "Save the schedule").click();
  const schedule = group(page, "Briefing");
  await schedule.getByText("Day 1 of each month at 07:30 · Europe/Berlin").waitFor();
  await button(schedule, "Run now").click();
  expect((await model.answer("All is quiet.")).heard("user")).toContain("Summarise the news");
  await schedule.getByText("All is quiet.").waitFor();
  await page.getByRole("log", { name: "Notifications" }).getByText("Finished").waitFor();
  await inspect(page, "schedules");
  await button(page, "Dismiss").click();

  await button(schedule, "Change").click();
  await page.getByLabel("Repeats").selectOption("By a cron expression");
  await page.getByLabel("Minute, hour").fill("0 0 30 2 *");
  await page.getByText("a day that never comes").waitFor();
  await page.getByLabel("Minute, hour").fill("0 0 1 1 *");
  await button(page, "Save the schedule").click();
  await button(schedule, "Pause").click();
  await schedule.getByText("0 0 1 1 * · Europe/Berlin · Paused").waitFor();
  await link(schedule, "Open the thread").click();
  await finished(page, "All is quiet.");
  await page.goBack();
  await button(schedule, "Delete").click();
  await confirm(page, "Delete");
  await schedule.waitFor({ state: "detached" });
});
