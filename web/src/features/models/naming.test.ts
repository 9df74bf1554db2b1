import { expect, test } from "vitest";
import { freeName } from "./naming";

test("a new model's name is safe in a URL and replaces no other", () => {
  expect(freeName("OpenRouter/Auto:free", [])).toBe("openrouter-auto-free");
  expect(freeName("..", ["model", "model-2"])).toBe("model-3");
});
