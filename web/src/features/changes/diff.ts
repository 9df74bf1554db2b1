export type DiffLine =
  | { kind: "gap" }
  | { kind: "note"; text: string }
  | { kind: "added" | "removed" | "same"; text: string; before?: number; after?: number };

/** The lines of one file's unified diff, with their numbers in the old and the new file. */
export function readDiff(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of diff.split("\n")) {
    const hunk = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const text = line.slice(1).replace(/\r$/, "");
    if (hunk) {
      if (at) lines.push({ kind: "gap" });
      at = { before: Number(hunk[1]), after: Number(hunk[2]) };
    }
    // Up to the first hunk, `---` and `+++` name the files. After it they are content.
    else if (!at) continue;
    else if (line.startsWith("+")) lines.push({ kind: "added", text, after: at.after++ });
    else if (line.startsWith("-")) lines.push({ kind: "removed", text, before: at.before++ });
    else if (line.startsWith(" ")) lines.push({ kind: "same", text, before: at.before++, after: at.after++ });
    else if (line.startsWith("\\")) lines.push({ kind: "note", text: text.trim() });
  }
  return lines;
}
