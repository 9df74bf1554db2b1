import { expect, test } from "vitest";
import { edited, type Action } from "./decisions";

const action = (name: string, args: Action["args"]): Action => ({ name, args, description: "", tool_call_id: "c" });

test("an edited command does not keep the label of the old one", () => {
  expect(edited(action("bash", { command: "rm a", description: "Remove a" }), "ls")).toEqual({
    type: "edit",
    edited_action: { name: "bash", args: { command: "ls" } },
  });
});

test("an edit that cannot be run says why", () => {
  expect(() => edited(action("bash", { command: "ls" }), " ")).toThrow("The command is empty");
  expect(() => edited(action("ls", {}), "{")).toThrow("not valid JSON");
  expect(() => edited(action("ls", {}), "[]")).toThrow("must be a JSON object");
});
