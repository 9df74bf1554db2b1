import type { HumanMessage, Run } from "@/api/types";
import { inputOf } from "./requests";

export interface PastFailure {
  cause: string;
  /** What the run was given, which the thread lacks if it failed before storing it. */
  input: HumanMessage[];
}

/**
 * The failed runs that the thread has moved on from, by the id of the message that came next. `runs` are newest first.
 * A run that was tried again, edited or regenerated is left out, as its failure no longer explains anything.
 */
export function pastFailures(runs: Run[]): Map<string, PastFailure> {
  const failures = new Map<string, PastFailure>();
  runs.forEach((next, at) => {
    const run = runs[at + 1];
    const [message] = inputOf(next);
    if (!run?.error || !message || next.kwargs.checkpoint_id) return;
    const input = inputOf(run);
    if (!input.some(({ id }) => id === message.id)) failures.set(message.id, { cause: run.error.message, input });
  });
  return failures;
}
