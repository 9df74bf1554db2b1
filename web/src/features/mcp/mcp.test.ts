import { expect, test } from "vitest";
import { describe } from "@/features/steps/tools";
import { draftOf, settingsOf } from "./draft";
import type { Settings } from "./servers";

test("a save keeps what the form cannot show and reads what was typed", () => {
  const before: Settings = { enabled: false, command: "a", args: [" two\nlines", ""], env: { A: "***" }, cwd: "/x" };
  expect(settingsOf(draftOf(before), before)).toMatchObject(before);
  const typed = { ...draftOf(before), args: "-y\r\n\n b c ", env: 'A=***\nB = "c=d"', tool_call_timeout: "9" };
  expect(settingsOf(typed, before)).toMatchObject({
    args: ["-y", "b c"],
    env: { A: "***", B: "c=d" },
    tool_call_timeout: 9,
  });
  expect(() => settingsOf({ ...typed, type: "http", headers: "A: b\nc" }, before)).toThrow("Line 2 of Headers");
});

test("a step names the server and the tool, and not an argument that happens to be called description", () => {
  const alias = "mcp__Search_Web_0123abcd__company_create_89abcdef";
  expect(describe(alias, { description: "A firm" })).toMatchObject({ label: "Search_Web", subject: "company_create" });
  const exact = { server: "Search (Web)", tool: "company.create" };
  expect(describe(alias, {}, exact)).toMatchObject({ label: exact.server, subject: exact.tool });
});
