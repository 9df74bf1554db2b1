import { api, unwrap } from "@/api/client";
import type { HumanMessage, Run, Schemas, UploadedFile } from "@/api/types";
import { newId } from "@/browser/ids";
import { chosenAgent } from "@/features/agents/choice";
import { choices, contextOf } from "@/features/composer/mode";
import { chosenModel } from "@/features/models/models";
import { t } from "@/i18n";

export type RunRequest = Pick<Schemas["CreateRun"], "input" | "command" | "checkpoint_id"> & { assistant_id?: string };

export const STREAM_MODES: Schemas["StreamMode"][] = ["messages-tuple", "updates", "custom"];

/** In characters. */
const MAX_TITLE = 500;

const ofThread = (thread_id: string) => ({ path: { thread_id } });
const ofRun = ({ thread_id, run_id }: Run) => ({ path: { thread_id, run_id } });

export const isActive = (run: Run) => run.status === "pending" || run.status === "running";

export function humanMessage(content: string, files: UploadedFile[]): HumanMessage {
  const additional_kwargs = files.length > 0 ? { files } : {};
  return { type: "human", id: newId(), content, additional_kwargs, response_metadata: {} };
}

/** The messages that a run was given, if they are in the form that this app sends. */
export function inputOf(run: Run): HumanMessage[] {
  const messages = (run.kwargs.input as { messages?: unknown } | null | undefined)?.messages;
  if (!Array.isArray(messages)) return [];
  return (messages as (Partial<HumanMessage> | null)[]).filter(
    (message): message is HumanMessage =>
      message?.type === "human" && !!message.id && typeof message.content === "string",
  );
}

export const isCompaction = (run: Run) => typeof run.kwargs.command?.compact === "boolean";

const startedHere = new Set<string>();

export const wasStartedHere = (run: Run) => startedHere.has(run.run_id);

/** A run that only goes on after a pause keeps its turn's mode and budget. Any other takes the composer's. */
export async function startRun(threadId: string, request: RunRequest, goesOn = false) {
  const model = chosenModel();
  const body: Schemas["CreateRun"] = {
    assistant_id: "lead_agent",
    ...request,
    stream_mode: STREAM_MODES,
    context: {
      model_name: model?.name,
      ...(!goesOn && { ...contextOf(choices.get(), model), agent_name: chosenAgent(threadId) }),
    },
  };
  const run = await unwrap(api.POST("/api/langgraph/threads/{thread_id}/runs", { params: ofThread(threadId), body }));
  startedHere.add(run.run_id);
  return run;
}

/** Newest first. */
export function fetchRuns(threadId: string) {
  const params = { ...ofThread(threadId), query: { limit: 30 } };
  return unwrap(api.GET("/api/langgraph/threads/{thread_id}/runs", { params }));
}

export function fetchRun(run: Run) {
  return unwrap(api.GET("/api/langgraph/threads/{thread_id}/runs/{run_id}", { params: ofRun(run) }));
}

export function cancelRun(run: Run, action: Schemas["CancelAction"]) {
  const params = { ...ofRun(run), query: { action } };
  return unwrap(api.POST("/api/langgraph/threads/{thread_id}/runs/{run_id}/cancel", { params }));
}

export function steerRun(run: Run, message: HumanMessage) {
  const request = { params: ofRun(run), body: { messages: [message] } };
  return unwrap(api.POST("/api/langgraph/threads/{thread_id}/runs/{run_id}/steer", request));
}

/** With no checkpoint, the newest state. */
export function fetchState(thread_id: string, checkpoint_id?: string | null) {
  if (!checkpoint_id)
    return unwrap(api.GET("/api/langgraph/threads/{thread_id}/state", { params: ofThread(thread_id) }));
  const params = { path: { thread_id, checkpoint_id } };
  return unwrap(api.GET("/api/langgraph/threads/{thread_id}/state/{checkpoint_id}", { params }));
}

export function fetchOutline(threadId: string, checkpoint_id?: string | null) {
  const params = { ...ofThread(threadId), query: { checkpoint_id: checkpoint_id ?? undefined } };
  return unwrap(api.GET("/api/langgraph/threads/{thread_id}/outline", { params }));
}

export function compactThread(threadId: string) {
  const body = { model_name: chosenModel()?.name };
  return unwrap(api.POST("/api/threads/{thread_id}/compact", { params: ofThread(threadId), body }));
}

export function fetchUsage(threadId: string) {
  return unwrap(api.GET("/api/threads/{thread_id}/token-usage", { params: ofThread(threadId) }));
}

export async function fetchSuggestions(threadId: string) {
  const request = { params: ofThread(threadId), body: { n: 3 } };
  return (await unwrap(api.POST("/api/threads/{thread_id}/suggestions", request))).suggestions;
}

/** The new thread gets a title of its own, or nothing on the page would tell it from the original. */
export function branchThread(threadId: string, message_id: string, original?: string | null) {
  const prefix = t("Branch: ");
  const title =
    original && [...(original.startsWith(prefix) ? original : prefix + original)].slice(0, MAX_TITLE).join("");
  return unwrap(
    api.POST("/api/threads/{thread_id}/branches", { params: ofThread(threadId), body: { message_id, title } }),
  );
}
