import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";

const FIELDS = ["thread_id", "title", "status", "updated_at", "pinned", "archived"] as const;
export const THREADS_KEY = ["threads"];
const PAGE = 50;

export type ThreadSummary = Pick<Schemas["Thread"], (typeof FIELDS)[number]>;

type Filter = { archived: boolean; pinned?: boolean };

function fetchPage(filter: Filter, offset: number): Promise<ThreadSummary[]> {
  const body = { ...filter, limit: PAGE, offset, sort_by: "updated_at" as const, select: [...FIELDS] };
  return unwrap(api.POST("/api/langgraph/threads/search", { body }));
}

export function useThreads(filter: Filter = { archived: false }) {
  return useInfiniteQuery({
    queryKey: [...THREADS_KEY, filter],
    queryFn: ({ pageParam }) => fetchPage(filter, pageParam),
    initialPageParam: 0,
    getNextPageParam: (last, _, offset) => (last.length === PAGE ? offset + PAGE : undefined),
    // A thread that moves between two pages' requests would be listed twice.
    select: ({ pages }) => [...new Map(pages.flat().map((thread) => [thread.thread_id, thread])).values()],
    // Only the open thread has a stream to say that it has finished.
    refetchInterval: ({ state }) => (state.data?.pages[0]?.some(({ status }) => status === "busy") ? 3000 : false),
  });
}

export const refreshThreads = () => queryClient.invalidateQueries({ queryKey: THREADS_KEY });

export async function createThread(): Promise<string> {
  return (await unwrap(api.POST("/api/langgraph/threads", { body: {} }))).thread_id;
}

export async function deleteThread(thread_id: string) {
  await unwrap(api.DELETE("/api/threads/{thread_id}", { params: { path: { thread_id } } }));
}

/** A person's title is the thread's own, and not in the state that its runs stream. */
export function useThread(thread_id: string) {
  const body = { ids: [thread_id], select: [...FIELDS] };
  return useQuery({
    queryKey: [...THREADS_KEY, thread_id],
    queryFn: async (): Promise<ThreadSummary | null> =>
      (await unwrap(api.POST("/api/langgraph/threads/search", { body })))[0] ?? null,
  }).data;
}

export async function arrangeThread(
  thread_id: string,
  body: Pick<Schemas["PatchThread"], "title" | "pinned" | "archived">,
) {
  await unwrap(api.PATCH("/api/langgraph/threads/{thread_id}", { params: { path: { thread_id } }, body }));
  await refreshThreads();
}
