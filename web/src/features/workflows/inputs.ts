// Between a run's form and the inputs that a workflow declares.
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Input = Schemas["WorkflowInput"];
/** What a field holds. */
export type Entry = string | boolean | File[];
export type Filled = Map<string, { value?: unknown; files?: File | File[] }>;

export const takesFiles = ({ type }: Input) => type === "file" || type === "files";

export const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export function firstEntry(input: Input): Entry {
  if (takesFiles(input)) return [];
  if (input.type === "boolean") return input.default === true;
  return input.default === null || input.default === undefined ? "" : asText(input.default);
}

/** Throws an error that names the input. One left empty is left out, so that its default applies. */
export function fill(inputs: Input[], entryOf: (input: Input) => Entry): Filled {
  const filled: Filled = new Map();
  for (const input of inputs) {
    const entry = entryOf(input);
    if (typeof entry === "boolean") filled.set(input.name, { value: entry });
    else if (Array.isArray(entry) ? entry.length === 0 : entry.trim() === "") {
      if (input.required) throw new Error(t("“{{name}}” is required.", { name: input.name }));
    } else if (Array.isArray(entry)) filled.set(input.name, { files: input.type === "file" ? entry[0] : entry });
    else filled.set(input.name, { value: read(input, entry) });
  }
  return filled;
}

function read({ name, type }: Input, text: string): unknown {
  if (type === "string") return text;
  if (type === "array" && !text.trimStart().startsWith("[")) {
    return text.split("\n").flatMap((line) => line.trim() || []);
  }
  const value = type === "number" || type === "integer" ? Number(text) : parse(text);
  const wanted: Record<string, [boolean, string]> = {
    number: [Number.isFinite(value), t("a number, such as 1.5")],
    integer: [Number.isSafeInteger(value), t("a whole number of at most 15 digits")],
    array: [Array.isArray(value), t("a JSON list, or one item a line")],
    object: [typeof value === "object" && value !== null && !Array.isArray(value), t("a JSON object")],
  };
  const [fits, kind] = wanted[type] ?? [true, ""];
  if (!fits) throw new Error(t("“{{name}}” must be {{kind}}.", { name, kind }));
  return value;
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
