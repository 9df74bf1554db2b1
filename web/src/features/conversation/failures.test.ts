import { expect, test } from "vitest";
import type { Run } from "@/api/types";
import { pastFailures } from "./failures";

const run = (id?: string, checkpoint_id?: string) =>
  ({ kwargs: { input: id && { messages: [{ type: "human", id, content: id }] }, checkpoint_id } }) as Run;
const failed = (message: string, id?: string): Run => ({ ...run(id), error: { error: "ModelError", message } });

const causes = (...oldestFirst: Run[]) =>
  [...pastFailures(oldestFirst.reverse())].map(([id, { cause }]) => [id, cause]);

test("a failure is placed before the message that followed it", () => {
  expect(causes(failed("First", "a"), failed("Second", "b"), run("c"), failed("Last", "d"))).toEqual([
    ["c", "Second"],
    ["b", "First"],
  ]);
});

test("of several tries, only the last one's failure is kept", () => {
  expect(causes(failed("First", "a"), failed("Again"), run("b"))).toEqual([["b", "Again"]]);
});

test("a failure that was tried again or edited away is left out", () => {
  expect(causes(failed("Carried on", "a"), run(), run("b"))).toEqual([]);
  expect(causes(failed("Sent again", "a"), run("a"), run("b"))).toEqual([]);
  expect(causes(failed("Edited", "a"), run("b", "checkpoint"))).toEqual([]);
});
