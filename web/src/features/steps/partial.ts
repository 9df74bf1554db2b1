import type { Args } from "./tools";

/** The arguments in JSON text that is still arriving: all that is whole, and the start of an open string. */
export function partialArgs(json: string): Args {
  const whole = json.replace(/(?<!\\)((?:\\\\)*)\\(u[\da-f]{0,3})?$/i, "$1");
  const beforeLastKey = whole.replace(/,\s*("\w*("\s*(:\s*[-\w.]*)?)?)?$/, "");
  for (const candidate of [json, `${whole}"}`, `${whole}}`, `${whole}"]}`, `${whole}]}`, `${beforeLastKey}}`]) {
    try {
      const parsed: unknown = JSON.parse(candidate);
      if (parsed && typeof parsed === "object" && !Array.isArray(parsed)) return parsed as Args;
    } catch {
      // The next ending may fit.
    }
  }
  return {};
}
