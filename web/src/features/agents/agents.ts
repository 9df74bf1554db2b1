import { useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";

export type Agent = Schemas["Agent"];

const AGENTS_KEY = ["agents"];

const named = (name: string) => ({ path: { name } });
const refresh = () => queryClient.invalidateQueries({ queryKey: AGENTS_KEY });

export const useAgents = () => useQuery({ queryKey: AGENTS_KEY, queryFn: () => unwrap(api.GET("/api/agents")) });

export const createAgent = (body: Agent) => unwrap(api.POST("/api/agents", { body })).then(refresh);

export const changeAgent = (name: string, body: Schemas["AgentChange"]) =>
  unwrap(api.PUT("/api/agents/{name}", { params: named(name), body })).then(refresh);

export const deleteAgent = (name: string) =>
  unwrap(api.DELETE("/api/agents/{name}", { params: named(name) })).then(refresh);
