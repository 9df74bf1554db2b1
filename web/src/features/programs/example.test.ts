import { expect, test } from "vitest";
import { exampleOf } from "./example";

const properties = { text: { type: ["string", "null"] }, unit: { enum: ["km"] }, top: { default: 5 }, spare: {} };

test.each([
  [null, {}],
  [true, {}],
  [{ examples: [{ a: 1 }], required: ["b"] }, { a: 1 }],
  [{ type: "array" }, []],
  [
    { type: "object", properties, required: ["text", "unit", "top"] },
    { text: "", unit: "km", top: 5 },
  ],
])("the schema %j starts from %j", (schema, example) => expect(exampleOf(schema)).toEqual(example));
