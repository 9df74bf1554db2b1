import { expect, test } from "vitest";
import { fill, firstEntry, type Entry } from "./inputs";

const valueOf = (type: string, entry: Entry, required = true) =>
  fill([{ name: "it", type, required, choices: [] }], () => entry).get("it")?.value;

test("a field's text takes the declared type", () => {
  expect(valueOf("string", " 007")).toBe(" 007");
  expect(valueOf("number", " 1.5 ")).toBe(1.5);
  expect(valueOf("array", "a, b\r\n\n c\n")).toEqual(["a, b", "c"]);
  expect(valueOf("array", "[1, 2]")).toEqual([1, 2]);
  expect(valueOf("object", '{"a": 1}')).toEqual({ a: 1 });
  expect(valueOf("boolean", false)).toBe(false);
  expect(valueOf("integer", " ", false)).toBeUndefined();
});

test("a wrong or missing value is refused by name", () => {
  expect(() => valueOf("number", "1,5")).toThrow("“it” must be a number");
  expect(() => valueOf("integer", "12345678901234567890")).toThrow("“it” must be a whole number");
  expect(() => valueOf("object", "[]")).toThrow("“it” must be a JSON object");
  expect(() => valueOf("file", [])).toThrow("“it” is required");
});

test("a default comes back from its field unchanged", () => {
  for (const [type, value] of Object.entries({ string: "1", integer: 0, boolean: true, array: ["a\nb", 2] })) {
    expect(valueOf(type, firstEntry({ name: "it", type, required: false, choices: [], default: value }))).toEqual(
      value,
    );
  }
});
