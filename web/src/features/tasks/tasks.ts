// Delegated work: what its events do to the list of tasks, and how tasks make up the steps of a graph.
import type { Schemas } from "@/api/types";
import type { GraphNode } from "./layout";

export type Task = Schemas["Subtask"];
export type Status = Task["status"];

/** A node of the graph. It has several tasks if it fans out, loops or tries again. */
export interface Step extends GraphNode {
  tasks: Task[];
  /** The one that stands for the step: at work, else in trouble, else the last. */
  shown: Task;
}

export const delegates = (tool: string) => /^(task|run_tasks|run_workflow|agent_.+)$/.test(tool);

export const isOpen = (status: Status) => status === "waiting" || status === "running" || status === "paused";

export const keyOf = (task: Pick<Task, "tool_call_id" | "task_id">) => `${task.tool_call_id} ${task.task_id}`;

/** A replay tells again of what is long past, and must not turn a task back. */
export function withTask(tasks: Task[], told: Task): Task[] {
  const ofStep = (task: Task) => task.tool_call_id === told.tool_call_id && task.step === told.step;
  const at = tasks.findIndex((task) => ofStep(task) && task.task_id === told.task_id);
  const known = tasks[at];
  if (told.status === "waiting" && (known || (told.task_id === told.step && tasks.some(ofStep)))) return tasks;
  if (known) {
    const isStale = !isOpen(known.status) && isOpen(told.status) && (told.started_at ?? "") <= (known.ended_at ?? "");
    return isStale ? tasks : tasks.with(at, told);
  }
  const planned = tasks.findIndex((task) => ofStep(task) && task.status === "waiting" && task.task_id === task.step);
  return planned < 0 ? [...tasks, told] : tasks.with(planned, told);
}

/** With no run at work on its call, a task goes no further, whatever was last heard of it. */
export function asLeft(task: Task, call: "live" | "halted" | "ended"): Task {
  const isCut = call === "ended" ? isOpen(task.status) : call === "halted" && task.status === "running";
  return isCut ? { ...task, status: "cancelled" } : task;
}

const PRECEDENCE: Status[] = [
  "running",
  "paused",
  "waiting",
  "failed",
  "timed_out",
  "cancelled",
  "completed",
  "skipped",
];

/** A try that another has followed no longer counts. */
export const lastTries = (tasks: Task[]) => [
  ...new Map(tasks.map((task) => [task.task_id.replace(/\/(try-\d+|fallback)$/, ""), task])).values(),
];

export function stepsOf(tasks: Task[]): Step[] {
  const byStep = new Map<string, Task[]>();
  for (const task of tasks) {
    if (!byStep.get(task.step)?.push(task)) byStep.set(task.step, [task]);
  }
  return [...byStep].map(([id, tasks]) => {
    const counted = lastTries(tasks);
    const shown = PRECEDENCE.flatMap((status) => counted.findLast((task) => task.status === status) ?? [])[0]!;
    return { id, after: shown.depends_on, tasks, shown };
  });
}

/** From the first start to the last end, or to `now` while one runs. In milliseconds. */
export function timeOf(tasks: Task[], now: number): number | undefined {
  const starts = tasks.flatMap(({ started_at }) => (started_at ? Date.parse(started_at) : []));
  const ends = tasks.flatMap(({ status, ended_at }) =>
    status === "running" ? now : ended_at ? Date.parse(ended_at) : [],
  );
  return starts.length > 0 && ends.length > 0 ? Math.max(0, Math.max(...ends) - Math.min(...starts)) : undefined;
}

export function spendingOf(tasks: Task[]) {
  const spent = { tokens: 0, estimated: false, cost: {} as Record<string, number> };
  for (const usage of tasks.flatMap(({ usage }) => usage ?? [])) {
    spent.tokens += usage.input_tokens + usage.output_tokens;
    spent.estimated ||= usage.estimated;
    for (const [currency, amount] of Object.entries(usage.cost)) {
      spent.cost[currency] = (spent.cost[currency] ?? 0) + amount;
    }
  }
  return spent;
}
