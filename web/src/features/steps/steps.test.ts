import fc from "fast-check";
import { expect, test } from "vitest";
import { partialArgs } from "./partial";
import { plainOutput } from "./terminal";
import { describe } from "./tools";

test("arguments are readable at every point of their arrival", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'a "\\\n,:{}é\u0001u') }), (content) => {
      const json = JSON.stringify({ path: "a.py", content });
      for (let end = '{"path":"a.py"'.length; end <= json.length; end++) {
        const args = partialArgs(json.slice(0, end));
        expect(args.path).toBe("a.py");
        expect(content.startsWith((args.content as string | undefined) ?? "")).toBe(true);
      }
      expect(partialArgs(json).content).toBe(content);
    }),
    { seed: 1 },
  );
});

test("arguments that are no object count as none", () => {
  expect(["", "{", "[1]", "null", "nonsense"].map(partialArgs)).toEqual([{}, {}, {}, {}, {}]);
});

test("output loses its colour codes and the earlier states of a progress bar", () => {
  expect(plainOutput("\x1b[1;32mok\x1b[0m\r\n10%\r50%\r100%\ndone")).toBe("ok\n100%\ndone");
});

test("a step is named by the model's label, or else by what it does", () => {
  expect(describe("bash", { command: "ls", description: "Look around" }).label).toBe("Look around");
  expect(describe("read_file", { path: "/mnt/user-data/uploads/a.csv" })).toMatchObject({
    label: "Read",
    subject: "uploads/a.csv",
  });
  expect(describe("constructor", { description: 5 }).label).toBe("constructor");
});
