import { useInfiniteQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";

const FIELDS = ["thread_id", "title", "status", "updated_at"] as const;
const THREADS_KEY = ["threads"];
const PAGE = 50;

export type ThreadSummary = Pick<Schemas["Thread"], (typeof FIELDS)[number]>;

function fetchPage(offset: number): Promise<ThreadSummary[]> {
  const body = { limit: PAGE, offset, sort_by: "updated_at" as const, select: [...FIELDS] };
  return unwrap(api.POST("/api/langgraph/threads/search", { body }));
}

export function useThreads() {
  return useInfiniteQuery({
    queryKey: THREADS_KEY,
    queryFn: ({ pageParam }) => fetchPage(pageParam),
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
