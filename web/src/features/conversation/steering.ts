// The server tells nothing of a steering message until the agent reads it, so the tab that sent it remembers it.
import type { HumanMessage } from "@/api/types";
import { Stored } from "@/browser/stored";

const byThread = new Stored<[string, HumanMessage[]][]>("sessionStorage", "brocket.steering", []);

export const recallSteering = (threadId: string) => new Map(byThread.get()).get(threadId) ?? [];

export function rememberSteering(threadId: string, messages: HumanMessage[]) {
  const others = byThread.get().filter(([other]) => other !== threadId);
  byThread.set(messages.length > 0 ? [...others, [threadId, messages]] : others);
}

export const discardAllSteering = () => byThread.set([]);
