import { useQuery } from "@tanstack/react-query";
import { api, fetchRaw, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { uploadAll } from "@/features/composer/uploads";
import { createThread, deleteThread, refreshThreads } from "@/features/threads/threads";

export type Program = Schemas["Program"];

const PROGRAMS_KEY = ["programs"];
/** A program also changes when its folder is edited, and when runs call it. */
const REFRESH_MS = 3000;

const named = (name: string) => ({ params: { path: { name } } });
const refresh = () => queryClient.invalidateQueries({ queryKey: PROGRAMS_KEY });

export const usePrograms = () =>
  useQuery({
    queryKey: PROGRAMS_KEY,
    queryFn: async () => (await unwrap(api.GET("/api/programs"))).programs,
    refetchInterval: REFRESH_MS,
  });

export const useCalls = (name: string) =>
  useQuery({
    queryKey: [...PROGRAMS_KEY, name],
    queryFn: async () => (await unwrap(api.GET("/api/programs/{name}/calls", named(name)))).calls,
    refetchInterval: REFRESH_MS,
  });

export async function uploadProgram(archive: File) {
  const request = { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: archive };
  const response = await fetchRaw("/api/programs", request).finally(refresh);
  return (await response.json()) as Program;
}

export const deleteProgram = (name: string) => unwrap(api.DELETE("/api/programs/{name}", named(name))).then(refresh);

export const reloadProgram = (name: string) =>
  unwrap(api.POST("/api/programs/{name}/reload", named(name))).finally(refresh);

export const saveGrants = (name: string, body: Schemas["SetGrants"]) =>
  unwrap(api.PUT("/api/programs/{name}/grants", { ...named(name), body })).then(refresh);

/** Files reach a program through a thread, so a call with some makes one. */
export async function callProgram(name: string, input: unknown, attached: File[]) {
  const thread_id = attached.length > 0 ? await createThread() : undefined;
  try {
    const progress = { signal: new AbortController().signal, onProgress() {} };
    const files = thread_id ? (await uploadAll(thread_id, attached, progress)).map(({ path }) => path) : [];
    const body = { input, thread_id, files };
    const outcome = await unwrap(api.POST("/api/programs/{name}/calls", { ...named(name), body }));
    if (thread_id && outcome.files.length === 0) await deleteThread(thread_id).catch(() => {});
    return outcome;
  } catch (error) {
    if (thread_id) await deleteThread(thread_id).catch(() => {});
    throw error;
  } finally {
    await Promise.all([refresh(), refreshThreads()]);
  }
}
