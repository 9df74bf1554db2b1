import { createContext, useMemo } from "react";
import type { Conversation } from "@/features/conversation/reducer";
import type { Task } from "./tasks";

export interface StepRef {
  callId: string;
  step: string;
}

interface Scope {
  tasks: Task[];
  doing: Conversation["doing"];
  /** The step whose details are on show. */
  shown: StepRef | null;
  open: (step: StepRef) => void;
}

export const TaskScope = createContext<Scope>({ tasks: [], doing: {}, shown: null, open() {} });

export function useTaskScope({ values: { tasks }, doing }: Conversation, shown: Scope["shown"], open: Scope["open"]) {
  return useMemo(() => ({ tasks: tasks ?? [], doing, shown, open }), [tasks, doing, shown, open]);
}
