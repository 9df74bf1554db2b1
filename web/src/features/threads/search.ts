import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { useSettled } from "@/ui/useSettled";
import { THREADS_KEY } from "./threads";

/** Threads by their titles, and by what was said in them. */
export function useConversationSearch(typed: string) {
  const query = useSettled(typed);
  return useQuery({
    queryKey: [...THREADS_KEY, "search", query],
    queryFn: ({ signal }) => unwrap(api.POST("/api/conversations/search", { body: { query }, signal })),
    enabled: query !== "",
    placeholderData: keepPreviousData,
  });
}
