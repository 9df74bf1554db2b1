import { expect, test } from "vitest";
import { periodOf } from "./periods";

test("threads are grouped by calendar day, not by hours elapsed", () => {
  const now = new Date(2026, 2, 1, 0, 5);
  const moments = [new Date(2026, 2, 1), new Date(2026, 1, 28, 23, 59), new Date(2026, 1, 23), new Date(2025, 2, 1)];
  expect(moments.map((moment) => periodOf(moment, now))).toEqual(["Today", "Yesterday", "Past week", "Earlier"]);
});
