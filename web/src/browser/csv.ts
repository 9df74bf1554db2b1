/** A spreadsheet runs a cell that starts with one of these, in either width, even after white space. */
const FORMULA = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/;
const NUMBER = /^[+-]?[\d.,]+%?$/;

function field(value: string | number): string {
  const text = String(value);
  const inert = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

/** A table in which no cell is a live formula. The byte order mark makes Excel read it as UTF-8. */
export const toCsv = (rows: (string | number)[][]) =>
  `\uFEFF${rows.map((row) => `${row.map(field).join(",")}\r\n`).join("")}`;
