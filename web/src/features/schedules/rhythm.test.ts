import { expect, test } from "vitest";
import { fromCron, inWords, toCron } from "./rhythm";

test.each([
  ["0 * * * *", "Every hour"],
  ["5 7 * * *", "Every day at 07:05"],
  ["30 17 * * 1-5", "Monday to Friday at 17:30"],
  ["0 0 * * 0", "Every Sunday at 00:00"],
  ["0 9 28 * *", "Day 28 of each month at 09:00"],
  ["0 9 1 * 1", "0 9 1 * 1"],
  ["*/5 * * * *", "*/5 * * * *"],
])("%s is put into words, and comes back from the form unchanged", (cron, words) => {
  expect([inWords(cron), toCron(fromCron(cron))]).toEqual([words, cron]);
});
