import { expect, test } from "vitest";
import { readDiff } from "./diff";

test("a diff's lines are numbered, and content that looks like a header stays content", () => {
  const diff = "--- a\n+++ b\n@@ -1,2 +1,2 @@\n keep\r\n--- old\n+++ new\n@@ -9 +9,0 @@\n-last\n\\ No newline\n";
  expect(readDiff(diff)).toEqual([
    { kind: "same", text: "keep", before: 1, after: 1 },
    { kind: "removed", text: "-- old", before: 2 },
    { kind: "added", text: "++ new", after: 2 },
    { kind: "gap" },
    { kind: "removed", text: "last", before: 9 },
    { kind: "note", text: "No newline" },
  ]);
});
