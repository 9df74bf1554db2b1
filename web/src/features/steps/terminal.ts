// eslint-disable-next-line no-control-regex -- terminal escapes are made of control characters
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g;

/** Output as a terminal would leave it: without colour codes, and with only the last state of a progress bar. */
export function plainOutput(text: string): string {
  const lines = text.replace(ESCAPES, "").split("\n");
  return lines.map((line) => line.split("\r").findLast((state) => state !== "") ?? "").join("\n");
}
