// What the two web tools give clients with their results. Any client can write a message, so shapes are checked.
import type { ToolMessage } from "@/api/types";

export interface Page {
  url: string;
  title: string;
  snippet?: string;
}

function isPage(value: unknown): value is Page {
  const { url, title, snippet = "" } = (value ?? {}) as Partial<Page>;
  return [url, title, snippet].every((field) => typeof field === "string");
}

export function hitsOf(result?: ToolMessage): Page[] {
  const hits = result?.name === "web_search" && (result.artifact as { results?: unknown } | null)?.results;
  return Array.isArray(hits) ? hits.filter(isPage) : [];
}

export const pageOf = (result?: ToolMessage) =>
  result?.name === "web_fetch" && isPage(result.artifact) ? result.artifact : undefined;
