import { useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";

export const MEMORY = "memory";

export const refreshMemory = () => queryClient.invalidateQueries({ queryKey: [MEMORY] });

export const useFacts = () => useQuery({ queryKey: [MEMORY, "facts"], queryFn: () => unwrap(api.GET("/api/memory")) });

export const changeFact = (fact_id: string, body: { content?: string; pinned?: boolean }) =>
  unwrap(api.PATCH("/api/memory/facts/{fact_id}", { params: { path: { fact_id } }, body })).then(refreshMemory);
