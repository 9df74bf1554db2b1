// Who answers in each thread. The thread's runs remember it, and this holds what has been picked since.
import type { Run } from "@/api/types";
import { Stored, useStored } from "@/browser/stored";

export const LEAD = "lead_agent";

/** By the key of the thread's draft. */
const picked = new Stored<[string, string][]>("sessionStorage", "brocket.agents", []);

const pickedIn = (all: [string, string][], key: string) => new Map(all).get(key);

export const chosenAgent = (key: string) => pickedIn(picked.get(), key) ?? LEAD;

export const useChosenAgent = (key: string) => pickedIn(useStored(picked), key) ?? LEAD;

export const chooseAgent = (key: string, name: string) =>
  picked.set([...picked.get().filter(([other]) => other !== key), [key, name]]);

/** `runs` are the newest first. One that only went on after a pause names nobody. */
export function recallAgent(threadId: string, runs: Run[]) {
  const name = runs.map(({ kwargs }) => kwargs.context?.agent_name).find((name) => typeof name === "string");
  if (name && !pickedIn(picked.get(), threadId)) chooseAgent(threadId, name);
}
