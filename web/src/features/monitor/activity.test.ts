import { expect, test } from "vitest";
import { newsOf, type Listed } from "./activity";

const at = (second: number) => new Date(second * 1000).toISOString();
const run = (run_id: string, state: Listed["state"], from: number, to: number, scheduled = false): Listed => ({
  run_id,
  thread_id: run_id,
  state,
  scheduled,
  subagents: 0,
  created_at: at(from),
  updated_at: at(to),
});

test("news is a run that asks, or a long or scheduled one that has ended, and is told once", () => {
  const before = { now: at(100), more: false, runs: [run("long", "running", 0, 0), run("old", "question", 0, 50)] };
  const runs = [
    run("long", "done", 0, 99),
    run("old", "question", 0, 50),
    run("short", "done", 101, 102),
    run("asks", "approval", 101, 102),
    run("nightly", "failed", 101, 102, true),
    run("stopped", "cancelled", 0, 102),
    run("older", "done", 0, 60),
  ];
  const now = { now: at(103), more: false, runs };
  expect(newsOf(before, now).map(({ run_id }) => run_id)).toEqual(["long", "asks", "nightly"]);
  expect(newsOf(now, now)).toEqual([]);
});
