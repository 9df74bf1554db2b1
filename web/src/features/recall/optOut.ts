import { useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";

const keyOf = (threadId: string) => ["remembers", threadId];

export function useRemembers(thread_id: string) {
  return useQuery({
    queryKey: keyOf(thread_id),
    queryFn: async () => {
      const thread = await unwrap(api.GET("/api/langgraph/threads/{thread_id}", { params: { path: { thread_id } } }));
      return thread.metadata.memory !== false;
    },
  });
}

export async function setRemembers(thread_id: string, memory: boolean) {
  const body = { metadata: { memory } };
  await unwrap(api.PATCH("/api/langgraph/threads/{thread_id}", { params: { path: { thread_id } }, body }));
  queryClient.setQueryData(keyOf(thread_id), memory);
}
