import { expect, test } from "vitest";
import { costOf, duration, percent } from "./figures";

test("a small cost keeps its digits, and currencies are not added up", () => {
  expect(costOf({ USD: 0.000_012_3, credits: 1234.5, EUR: 0 })).toBe("0.000012 USD + 1,234.50 credits + 0.00 EUR");
});

test("a small share is not shown as none", () => {
  expect([percent(1, 1000), percent(0, 0), percent(2, 3)]).toEqual(["<1%", "0%", "67%"]);
});

test("a time is given in the unit that suits it", () => {
  const times = [0.42, 999.6, 59_700, 3_725_000].map(duration);
  expect(times).toEqual(["0.4 ms", "1.0 s", "1 min 0 s", "1 h 2 min"]);
});
