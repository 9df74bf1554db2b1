// Which web addresses a thread has really met, as against those that only a model has written.
import { createContext } from "react";
import type { Schemas, Values } from "@/api/types";
import { textOf } from "@/features/conversation/reducer";
import { pageKey, urlsIn } from "./urls";

export type Sighting = Pick<Schemas["WebSource"], "title" | "read">;
export type Seen = (url: string) => Sighting | undefined;

/** Outside a thread there is nothing to check links against. */
export const SeenLinks = createContext<Seen | null>(null);

/** Their results are a model's own words. What a sub-agent has met is in `sources`. */
const HEARSAY = ["task", "run_tasks", "run_workflow", "search_history", "memory_search"];
const WRITERS = ["write_file", "str_replace"];
/** They show a file, which the model may have written itself. */
const READERS = ["read_file", "grep", "bash"];
const BARE_ADDRESS = /^\(?((?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}(?:[/.,;:!?)].*)?)$/i;

const keysIn = (text: string) => urlsIn(text).flatMap((url) => pageKey(url) ?? []);

/** People often leave the scheme out. */
const withSchemes = (text: string) => text.replace(/\S+/g, (word) => word.replace(BARE_ADDRESS, "https://$1"));

function gather({ messages = [], sources = [] }: Values): Map<string | undefined, Sighting> {
  const seen = new Map<string | undefined, Sighting>();
  const written = new Set<string>();
  const mention = (keys: string[]) => keys.forEach((key) => seen.set(key, { title: "", read: false }));
  const write = (text: string) => keysIn(text).forEach((key) => written.add(key));
  for (const message of messages) {
    if (message.type === "ai") {
      const calls = message.tool_calls.filter(({ name }) => WRITERS.includes(name));
      calls.forEach(({ args }) => write(JSON.stringify(args)));
    } else if (message.type !== "tool") {
      mention(keysIn(withSchemes(textOf(message.content))));
    } else if (HEARSAY.includes(message.name ?? "")) {
      write(textOf(message.content));
    } else if (message.status === "success") {
      const mayEcho = READERS.includes(message.name ?? "");
      mention(keysIn(textOf(message.content)).filter((key) => !(mayEcho && written.has(key))));
    }
  }
  for (const source of sources) {
    const key = pageKey(source.url);
    if (key && (source.read || !seen.get(key)?.read)) seen.set(key, source);
  }
  return seen;
}

/** It reads the thread only when first asked, since most threads have no links. */
export function seenIn(values: Values): Seen {
  let seen: ReturnType<typeof gather> | undefined;
  return (url) => (seen ??= gather(values)).get(pageKey(url));
}
