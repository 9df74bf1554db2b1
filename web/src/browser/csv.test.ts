import fc from "fast-check";
import Papa from "papaparse";
import { expect, test } from "vitest";
import { toCsv } from "./csv";

const parse = (csv: string) => Papa.parse<string[]>(csv, { delimiter: ",", newline: "\r\n" }).data.slice(0, -1);

test("formulas become text, and numbers stay numbers", () => {
  const formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", "  =1", "\t1", "\r=1", "＝1"];
  const plain = ["-12.5", "+3%", "-1,200", "a=b", 'x","=1', "名前", ""];
  expect(parse(toCsv([formulas, plain]))).toEqual([formulas.map((cell) => `'${cell}`), plain]);
});

test("any table is read back cell for cell, with no cell that starts a formula", () => {
  const cell = fc.string({ unit: fc.constantFrom(..."=+-@\"',; \t\r\n1a") });
  const property = fc.property(fc.array(fc.array(cell, { minLength: 1 }), { minLength: 1 }), (rows) => {
    const read = parse(toCsv(rows));
    expect(read.map((row, y) => row.map((text, x) => (text === `'${rows[y]![x]}` ? text.slice(1) : text)))).toEqual(
      rows,
    );
    expect(read.flat().filter((text) => /^\s*[=+@-]/.test(text) && !/^[+-][1,]+$/.test(text))).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
