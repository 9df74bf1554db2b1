import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { uploadAll, type Progress } from "@/features/composer/uploads";
import { startRun } from "@/features/conversation/requests";
import { chosenModel } from "@/features/models/models";
import { createThread, deleteThread, refreshThreads } from "@/features/threads/threads";
import type { Filled } from "./inputs";

export type WorkflowFile = Schemas["WorkflowFile"];
export type Outline = Schemas["WorkflowOutline"];

const LIST_KEY = ["workflows"];
const TYPING_PAUSE_MS = 300;

const named = (name: string) => ({ path: { name } });

export const useWorkflows = () => useQuery({ queryKey: LIST_KEY, queryFn: () => unwrap(api.GET("/api/workflows")) });

export const useWorkflow = (name: string) =>
  useQuery({
    queryKey: ["workflow", name],
    queryFn: () => unwrap(api.GET("/api/workflows/{name}", { params: named(name) })),
  });

/** The last verdict stays on show while the next is awaited, and `isCurrent` says whether it is of this text. */
export function useVerdict(text: string) {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, error, refetch, isPlaceholderData } = useQuery({
    queryKey: ["workflow-verdict", settled],
    queryFn: ({ signal }) => unwrap(api.POST("/api/workflow-validate", { body: { text: settled }, signal })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return { verdict: data, error, refetch, isCurrent: settled === text && !isPlaceholderData };
}

export async function saveWorkflow(name: string, text: string, replace: boolean) {
  const params = { ...named(name), query: { replace } };
  const saved = await unwrap(api.PUT("/api/workflows/{name}", { params, body: { text } }));
  queryClient.setQueryData(["workflow", name], saved);
  await queryClient.invalidateQueries({ queryKey: LIST_KEY });
}

export async function deleteWorkflow(name: string) {
  await unwrap(api.DELETE("/api/workflows/{name}", { params: named(name) }));
  await queryClient.invalidateQueries({ queryKey: LIST_KEY });
}

export const generateWorkflow = (description: string) =>
  unwrap(api.POST("/api/workflow-generate", { body: { description, model_name: chosenModel()?.name } }));

/** `workflow` is a saved one's name, or a definition. It gives the id of the run's new thread. */
export async function runWorkflow(workflow: unknown, filled: Filled, others: File[], progress: Progress) {
  const threadId = await createThread();
  try {
    const inputs = new Map<string, unknown>();
    for (const [name, { value, files }] of filled) {
      const paths = files && (await uploadAll(threadId, [files].flat(), progress)).map(({ path }) => path);
      inputs.set(name, !paths ? value : Array.isArray(files) ? paths : paths[0]);
    }
    await uploadAll(threadId, others, progress);
    await startRun(threadId, { assistant_id: "workflow", input: { workflow, inputs: Object.fromEntries(inputs) } });
  } catch (error) {
    // The form keeps its values, so nothing is lost with the empty thread.
    void deleteThread(threadId).then(refreshThreads, refreshThreads);
    throw error;
  }
  void refreshThreads();
  return threadId;
}
