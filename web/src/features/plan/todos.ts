import type { Message, Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Todo = Schemas["Todo"];

/** The items in a call's arguments, which may be half written or not a plan at all. */
export function todosIn(value: unknown): Todo[] {
  if (!Array.isArray(value)) return [];
  return (value as (Partial<Todo> | null)[]).filter((todo): todo is Todo => typeof todo?.content === "string");
}

const isDone = (todo: Todo) => todo.status === "completed";

export const progressOf = (todos: Todo[]) =>
  t("{{amount}} of {{amount2}} done", { amount: todos.filter(isDone).length, amount2: todos.length });

export const currentOf = (todos: Todo[]) =>
  todos.find(({ status }) => status === "in_progress") ?? todos.find((todo) => !isDone(todo));

/** A plan that is done stops mattering once the person has moved on. */
export function isCurrent(todos: Todo[], messages: Message[]): boolean {
  if (!todos.every(isDone)) return true;
  const last = messages.findLast(({ type, name }) => type === "human" || (type === "tool" && name === "write_todos"));
  return todos.length > 0 && last?.type === "tool";
}
