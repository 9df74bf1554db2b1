import { expect, test } from "vitest";
import { contextOf, type Choices } from "./mode";

const THINKER = { supports_thinking: true, supports_reasoning_effort: true };
const PLAIN = { supports_thinking: false, supports_reasoning_effort: false };

const chosen = (changes: Partial<Choices>): Choices => ({ mode: "thinking", effort: "high", budget: {}, ...changes });

test.each([
  ["flash", THINKER, { thinking_enabled: false, is_plan_mode: false }],
  ["thinking", THINKER, { thinking_enabled: true, is_plan_mode: false, reasoning_effort: "high" }],
  ["pro", THINKER, { thinking_enabled: true, is_plan_mode: true, reasoning_effort: "high" }],
  ["ultra", THINKER, { thinking_enabled: true, is_plan_mode: true, subagent_enabled: true, reasoning_effort: "high" }],
  ["thinking", PLAIN, { thinking_enabled: false, is_plan_mode: false }],
  ["pro", PLAIN, { thinking_enabled: true, is_plan_mode: true }],
] as const)("%s asks for what the model can do (%o)", (mode, model, context) => {
  expect(contextOf(chosen({ mode }), model)).toEqual({ subagent_enabled: false, ...context, budget: {} });
});

test("a budget holds the limits that were typed", () => {
  const budget = { tokens: " 50000 ", cost: ".5", steps: "", seconds: " " };
  expect(contextOf(chosen({ budget }), PLAIN).budget).toEqual({ tokens: 50_000, cost: 0.5 });
});

test.each(["0", "-1", "1,5", "50k", "1e999", "0x10", "Infinity", ".", "9".repeat(400)])(
  "a budget of %s is refused, not dropped",
  (cost) => expect(() => contextOf(chosen({ budget: { cost } }), PLAIN)).toThrow("The budget of cost must be a number"),
);
