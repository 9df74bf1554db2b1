import { useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";

export type Server = Schemas["McpServerView"];
export type Settings = Schemas["McpServer"];

const SERVERS_KEY = ["mcp-servers"];

export const useServers = () =>
  useQuery({
    queryKey: SERVERS_KEY,
    queryFn: async () => (await unwrap(api.GET("/api/mcp/servers"))).servers,
    refetchInterval: ({ state }) => (state.data?.some(({ status }) => status.state === "connecting") ? 500 : 4000),
  });

async function changed<T>(change: Promise<T>): Promise<T> {
  const outcome = await change;
  await queryClient.invalidateQueries({ queryKey: SERVERS_KEY });
  return outcome;
}

const named = (name: string) => ({ params: { path: { name } } });

export const saveServer = (name: string, body: Settings) =>
  changed(unwrap(api.PUT("/api/mcp/servers/{name}", { ...named(name), body })));

export const removeServer = (name: string) => changed(unwrap(api.DELETE("/api/mcp/servers/{name}", named(name))));

export const reconnectServer = (name: string) =>
  changed(unwrap(api.POST("/api/mcp/servers/{name}/reconnect", named(name))));

export const switchServer = (server_name: string, enabled: boolean) =>
  changed(unwrap(api.PATCH("/api/mcp/config", { body: { server_name, enabled } })));

export const importServers = (text: string) => changed(unwrap(api.POST("/api/mcp/import", { body: { text } })));
