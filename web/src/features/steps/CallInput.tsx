import { extensionOf } from "@/features/files/names";
import { Code } from "@/features/markdown/CodeBlock";
import type { Args } from "./tools";
import { mcpToolOf } from "@/features/mcp/alias";

const BOX = "max-h-72 whitespace-pre-wrap wrap-anywhere";

const prefixed = (sign: string, text: string) => text.replace(/^/gm, sign);

/** The part of a call that reads best as code, and the arguments that it covers. */
function bodyOf(name: string, { command, content, path, old_str, new_str }: Args) {
  if (name === "bash" && typeof command === "string") return { code: command, language: "bash", covers: ["command"] };
  if (name === "write_file" && typeof content === "string") {
    return { code: content, language: extensionOf(String(path)), covers: ["content"] };
  }
  if (name === "str_replace" && typeof old_str === "string" && typeof new_str === "string") {
    const code = `${prefixed("- ", old_str)}\n${prefixed("+ ", new_str)}`;
    return { code, language: "diff", covers: ["old_str", "new_str"] };
  }
}

/** Every argument of a call but its label, since a person may be deciding on it. */
export function CallInput({ name, args }: { name: string; args: Args }) {
  const body = bodyOf(name, args);
  // To an MCP tool, `description` is an argument like any other.
  const hidden = mcpToolOf(name) ? [] : ["description", ...(body?.covers ?? [])];
  const rest = Object.entries(args).filter(([key]) => !hidden.includes(key));
  const lines = rest.map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  return (
    <>
      {lines.length > 0 && <Code code={lines.join("\n")} className={BOX} />}
      {body && <Code code={body.code} language={body.language} className={BOX} />}
    </>
  );
}
