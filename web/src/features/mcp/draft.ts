import { t } from "@/i18n";
import type { Settings } from "./servers";

/** A server's settings as the form holds them. */
export function draftOf({ type = "stdio", args = [], env, headers, oauth, ...rest }: Settings) {
  const lines = (pairs: Record<string, string> = {}, between: string) =>
    Object.entries(pairs)
      .map((pair) => pair.join(between))
      .join("\n");
  return {
    type,
    description: rest.description ?? "",
    command: rest.command ?? "",
    args: args.join("\n"),
    env: lines(env, "="),
    url: rest.url ?? "",
    headers: lines(headers, ": "),
    token_url: oauth?.token_url ?? "",
    client_id: oauth?.client_id ?? "",
    client_secret: oauth?.client_secret ?? "",
    scope: oauth?.scope ?? "",
    session_init_timeout: String(rest.session_init_timeout ?? ""),
    tool_call_timeout: String(rest.tool_call_timeout ?? ""),
  };
}

export type Draft = ReturnType<typeof draftOf>;

const linesOf = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

function pairsOf(text: string, between: string, label: string): Record<string, string> {
  const pairs = linesOf(text).map((line, at) => {
    const end = line.indexOf(between);
    if (end < 1)
      throw new Error(t("Line {{at}} of {{label}} must read `NAME{{between}}value`.", { at: at + 1, label, between }));
    const value = line.slice(end + 1).trim();
    return [line.slice(0, end).trim(), value.replace(/^(["'])(.*)\1$/, "$2")] as const;
  });
  return Object.fromEntries(pairs);
}

/** What the form does not show, or the person has not touched, stays exactly as it was. */
export function settingsOf(draft: Draft, before: Settings): Settings {
  const shown = draftOf(before);
  const { type, description, token_url, client_id, client_secret, scope } = draft;
  const seconds = (text: string) => (text ? Number(text) : null);
  const shared = {
    enabled: before.enabled,
    type,
    description,
    session_init_timeout: seconds(draft.session_init_timeout),
    tool_call_timeout: seconds(draft.tool_call_timeout),
  };
  if (type === "stdio") {
    const args = draft.args === shown.args ? before.args : linesOf(draft.args);
    const env = draft.env === shown.env ? before.env : pairsOf(draft.env, "=", t("Environment"));
    return { ...shared, command: draft.command, args, env, cwd: before.cwd };
  }
  const headers = draft.headers === shown.headers ? before.headers : pairsOf(draft.headers, ":", t("Headers"));
  const oauth = token_url || client_id || client_secret ? { token_url, client_id, client_secret, scope } : null;
  return { ...shared, url: draft.url, headers, oauth: oauth && { ...before.oauth, ...oauth } };
}
