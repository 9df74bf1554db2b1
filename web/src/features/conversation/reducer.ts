// What a run's events do to a conversation. Pure, and indifferent to repeats: a rejoined stream
// replays the whole run over a state that already holds part of it.
import type { Message, Schemas, Values } from "@/api/types";
import { keyOf, withTask } from "@/features/tasks/tasks";

export interface Conversation {
  values: Required<Pick<Values, "messages" | "artifacts" | "file_changes" | "uploaded_files">> & Values;
  /** The reply that the model is still writing. */
  draft: Draft | null;
  /** What running commands have printed, by tool call id. */
  output: Record<string, OutputPiece[]>;
  /** The calls that wait for a sandbox, by id, with how many other threads are ahead of each. */
  waiting: Record<string, number>;
  /** The latest reply of each sub-agent that is at work, by its task's key. */
  doing: Record<string, Message>;
  /** These two last until the model answers. */
  retry: Custom<"llm_retry"> | null;
  compacting: Custom<"context_compacting" | "context_compacted"> | null;
  /** The run's latest change of model. */
  fallback: Custom<"llm_fallback"> | null;
}

export type Custom<T> = Extract<Schemas["CustomEvent"], { type: T }>;

export interface Draft {
  id: string;
  text: string;
  reasoning: string;
  /** `args` is JSON text, so far. */
  calls: { index: number; id: string; name: string; args: string }[];
}

export interface OutputPiece {
  offset: number;
  text: string;
}

interface Chunk {
  type: "AIMessageChunk";
  id: string;
  content: Message["content"];
  additional_kwargs?: Record<string, unknown>;
  tool_call_chunks?: { index: number; id: string | null; name: string | null; args: string | null }[];
}

type Removal = { type: "remove"; id: string };
/** `null` removes a key. */
type Writes = { [Key in Exclude<keyof Values, "messages">]?: Values[Key] | null } & {
  messages?: (Message | Removal)[];
};

export type StreamEvent =
  | { event: "metadata"; data: { run_id: string; attempt: number } }
  | { event: "messages"; data: [Chunk | Removal | Message, unknown] }
  | { event: "updates"; data: Record<string, Writes | Schemas["Interrupt"][] | null> }
  | { event: "values"; data: Values }
  | { event: "custom"; data: Schemas["CustomEvent"] }
  | { event: "error"; data: Schemas["RunError"] }
  | { event: "end"; data: null };

/** How much of a running command's output is kept, in characters. */
export const OUTPUT_TAIL = 32_000;

const ANSWERING = { retry: null, compacting: null };

export function fromValues(values: Values): Conversation {
  return { values: filled(values), draft: null, output: {}, waiting: {}, doing: {}, fallback: null, ...ANSWERING };
}

function filled(values: Writes): Conversation["values"] {
  const present = Object.entries(values).filter(([, value]) => value !== null);
  return { messages: [], artifacts: [], file_changes: [], uploaded_files: [], ...Object.fromEntries(present) };
}

export function reduce(state: Conversation, { event, data }: StreamEvent): Conversation {
  switch (event) {
    case "messages": {
      const [message] = data;
      return message.type === "AIMessageChunk" ? extendDraft(state, message) : write(state, { messages: [message] });
    }
    case "updates":
      return Object.values(data).reduce<Conversation>(
        (next, writes) => (writes && !Array.isArray(writes) ? write(next, writes) : next),
        state,
      );
    case "values":
      // Runs that other clients started may stream nothing finer.
      return write(state, data);
    case "custom":
      return announce(state, data);
    case "metadata":
    case "error":
      // A worker that takes the run over begins its reply again.
      return { ...state, draft: null, waiting: {}, fallback: null, ...ANSWERING };
    default:
      return state;
  }
}

function announce(state: Conversation, event: Schemas["CustomEvent"]): Conversation {
  if ("tool_call_id" in event && hasResult(state, event.tool_call_id)) return state;
  switch (event.type) {
    case "tool_output":
      return extendOutput(state, event.tool_call_id, event);
    case "sandbox_waiting":
      return { ...state, waiting: { ...state.waiting, [event.tool_call_id]: event.ahead } };
    case "llm_retry":
      return { ...state, retry: event };
    case "llm_fallback":
      return { ...state, retry: null, fallback: event };
    case "context_compacting":
    case "context_compacted":
      return { ...state, retry: null, compacting: event };
    case "tasks_planned":
      return track(state, event.tasks);
    case "task_running":
      return { ...state, doing: { ...state.doing, [keyOf(event)]: event.message } };
    default:
      return "task" in event ? track(state, [event.task]) : state;
  }
}

function track(state: Conversation, told: Schemas["Subtask"][]): Conversation {
  const doing = { ...state.doing };
  for (const task of told) delete doing[keyOf(task)];
  return { ...state, doing, values: { ...state.values, tasks: told.reduce(withTask, state.values.tasks ?? []) } };
}

const hasResult = ({ values }: Conversation, callId: string) =>
  values.messages.some((message) => message.type === "tool" && message.tool_call_id === callId);

export function textOf(content: Message["content"]): string {
  if (typeof content === "string") return content;
  const texts = content.map((block) =>
    typeof block === "string" ? block : (block as { text?: unknown } | null)?.text,
  );
  return texts.filter((text) => typeof text === "string").join("\n");
}

export function reasoningOf(message: Pick<Chunk, "additional_kwargs">): string {
  const reasoning = message.additional_kwargs?.reasoning_content;
  return typeof reasoning === "string" ? reasoning : "";
}

function write(state: Conversation, { messages: written = [], ...rest }: Writes): Conversation {
  const byId = new Map(state.values.messages.map((message) => [message.id, message]));
  const [output, waiting] = [{ ...state.output }, { ...state.waiting }];
  for (const message of written) {
    if (message.type === "remove") byId.delete(message.id);
    else byId.set(message.id, message);
    if (message.type !== "tool") continue;
    delete output[message.tool_call_id];
    delete waiting[message.tool_call_id];
  }
  return {
    ...state,
    ...(written.some(({ type }) => type === "ai") && ANSWERING),
    values: filled({ ...state.values, ...rest, messages: [...byId.values()] }),
    draft: written.some(({ id }) => id === state.draft?.id) ? null : state.draft,
    output,
    waiting,
  };
}

function extendDraft(state: Conversation, chunk: Chunk): Conversation {
  const continues = state.draft?.id === chunk.id;
  if (!continues && state.values.messages.some(({ id }) => id === chunk.id)) return state;
  const draft = continues ? state.draft! : { id: chunk.id, text: "", reasoning: "", calls: [] };

  const calls = [...draft.calls];
  for (const { index, id, name, args } of chunk.tool_call_chunks ?? []) {
    const at = calls.findIndex((call) => call.index === index);
    const call = calls[at];
    if (call) calls[at] = { ...call, name: name || call.name, args: call.args + (args ?? "") };
    else calls.push({ index, id: id ?? `${chunk.id}:${index}`, name: name ?? "", args: args ?? "" });
  }
  const text = draft.text + textOf(chunk.content);
  return {
    ...state,
    ...ANSWERING,
    draft: { id: chunk.id, text, reasoning: draft.reasoning + reasoningOf(chunk), calls },
  };
}

function extendOutput(state: Conversation, callId: string, { offset, text }: OutputPiece): Conversation {
  const waiting = { ...state.waiting };
  delete waiting[callId];
  const earlier = (state.output[callId] ?? []).filter((piece) => piece.offset < offset);
  const pieces = [...earlier, { offset, text: text.slice(-OUTPUT_TAIL) }];
  let length = pieces.reduce((sum, piece) => sum + piece.text.length, 0);
  while (length - pieces[0]!.text.length >= OUTPUT_TAIL) length -= pieces.shift()!.text.length;
  return { ...state, waiting, output: { ...state.output, [callId]: pieces } };
}
