const HASH = /_[0-9a-f]{8}$/;

/** The server and the tool in a name like `mcp__github__create_issue`. A result has them exactly. */
export function mcpToolOf(name: string, artifact?: unknown): { server: string; tool: string } | undefined {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
  if (!server || !tool) return;
  const exact = (artifact ?? {}) as { server?: unknown; tool?: unknown };
  if (typeof exact.server === "string" && typeof exact.tool === "string") {
    return { server: exact.server, tool: exact.tool };
  }
  return { server: server.replace(HASH, ""), tool: tool.replace(HASH, "") };
}
