import { expect, test } from "vitest";
import type { AiMessage, Schemas } from "@/api/types";
import { fromValues, reduce } from "@/features/conversation/reducer";
import { asLeft, keyOf, spendingOf, stepsOf, timeOf, type Status, type Task } from "./tasks";

const at = (second: number) => `2026-01-01T00:00:0${second}.000000+00:00`;

function task(task_id: string, status: Status, more: Partial<Task> = {}): Task {
  const step = task_id.split("/")[0]!;
  return {
    task_id,
    step,
    status,
    tool_call_id: "call",
    agent: "a",
    description: "",
    depends_on: [],
    files: [],
    ...more,
  };
}

type Event = Schemas["CustomEvent"];
const planned = (...tasks: Task[]): Event => ({ type: "tasks_planned", tool_call_id: tasks[0]!.tool_call_id, tasks });
const started = (task: Task): Event => ({ type: "task_started", task_id: task.task_id, description: "", task });
const completed = (task: Task): Event => ({ type: "task_completed", task_id: task.task_id, result: "", task });
const after = (events: Event[], from = fromValues({})) =>
  events.reduce((state, data) => reduce(state, { event: "custom", data }), from);

const RUN = [
  planned(task("fetch", "waiting"), task("sum", "waiting", { depends_on: ["fetch"] })),
  started(task("fetch/item-0", "running", { started_at: at(1) })),
  started(task("fetch/item-1", "running", { started_at: at(1) })),
  completed(task("fetch/item-0", "completed", { started_at: at(1), ended_at: at(2) })),
];

test("a step's first task takes the place of its plan, and the others follow", () => {
  expect(after(RUN).values.tasks?.map(({ task_id, status }) => `${task_id} ${status}`)).toEqual([
    "fetch/item-0 completed",
    "sum waiting",
    "fetch/item-1 running",
  ]);
});

test("a replay over a later state turns nothing back at any point", () => {
  const reloaded = fromValues(after(RUN).values);
  for (let told = 1; told <= RUN.length; told++) expect(after(RUN.slice(0, told), reloaded)).toEqual(reloaded);
});

test("a task that is started anew runs again, and two calls keep their tasks apart", () => {
  const again = task("fetch/item-0", "running", { started_at: at(3) });
  const other = task("sum", "waiting", { tool_call_id: "other" });
  const { tasks } = after([...RUN, started(again), planned(other)]).values;
  expect([tasks?.[0], tasks?.length, tasks?.[3]]).toEqual([again, 4, other]);
});

test("a task's latest reply is kept until it stops", () => {
  const message = { type: "ai", id: "m", content: "Looking" } as AiMessage;
  const name = { task_id: "fetch/item-0", tool_call_id: "call" };
  const state = after([...RUN.slice(0, 3), { type: "task_running", ...name, message }]);
  expect(state.doing).toEqual({ [keyOf(name)]: message });
  expect(after(RUN.slice(3), state).doing).toEqual({});
});

test.each([
  [{ a: "failed", "a/try-2": "timed_out", "a/fallback": "completed" }, "completed"],
  [{ "a/item-0": "failed", "a/item-1": "completed" }, "failed"],
  [{ "a/item-0": "failed", "a/item-1": "running" }, "running"],
  [{ "a/item-0": "failed", "a/item-1": "completed", "a/item-0/try-2": "completed" }, "completed"],
] as const)("a step of %o is %s", (tasks, status) => {
  const steps = stepsOf(Object.entries(tasks).map(([id, status]) => task(id, status)));
  expect(steps.map(({ id, shown }) => [id, shown.status])).toEqual([["a", status]]);
});

test("nothing looks busy once its run is over", () => {
  const left = (call: "live" | "halted" | "ended") =>
    (["running", "paused", "completed"] as const).map((status) => asLeft(task("a", status), call).status);
  expect(left("live")).toEqual(["running", "paused", "completed"]);
  expect(left("halted")).toEqual(["cancelled", "paused", "completed"]);
  expect(left("ended")).toEqual(["cancelled", "cancelled", "completed"]);
});

test("tasks that overlap share their time, and add up their spending", () => {
  const usage = { input_tokens: 10, output_tokens: 5, cache_read_tokens: 0, cost: { USD: 0.25 }, estimated: false };
  const one = task("a", "completed", { started_at: at(1), ended_at: at(4), usage });
  const other = task("b", "running", { started_at: at(2), usage });
  const now = Date.parse(at(6));
  expect([timeOf([one], now), timeOf([one, other], now), timeOf([task("c", "waiting")], now)]).toEqual([
    3000,
    5000,
    undefined,
  ]);
  expect(spendingOf([one, other])).toEqual({ tokens: 30, cost: { USD: 0.5 }, estimated: false });
});
