const BLANKS = new Map<unknown, unknown>([
  ["string", ""],
  ["number", 0],
  ["integer", 0],
  ["boolean", false],
  ["array", []],
]);

const fieldsOf = (value: unknown) => (value && typeof value === "object" ? (value as Record<string, unknown>) : {});

/** A value to start typing from: the schema's own example, or else its required fields left blank. */
export function exampleOf(schema: unknown): unknown {
  const { examples, default: usual, enum: allowed, type, properties, required } = fieldsOf(schema);
  const given = [fieldsOf(examples)[0], usual, fieldsOf(allowed)[0], BLANKS.get([type].flat()[0])];
  const found = given.find((value) => value !== undefined);
  if (found !== undefined) return found;
  const names = Array.isArray(required) ? required.map(String) : [];
  return Object.fromEntries(names.map((name) => [name, exampleOf(fieldsOf(properties)[name])]));
}
