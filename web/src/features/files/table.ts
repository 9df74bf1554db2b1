// Delimited text as a table. Cells are shown as they are written: nothing is read as a number or a date.
import Papa from "papaparse";

/** A cell that reads as an amount, and so is set to the right. */
export const NUMBER = /^\s*[-+−(]?[$€£¥]?\d[\d.,'\s]*[%)€]?\s*$/;

export const MAX_ROWS = 1000;
export const MAX_COLUMNS = 100;

const DELIMITERS = ["\t", ";", ",", "|"];

export interface Table {
  /** Titles and notes above the header. */
  preamble: string[];
  header: string[];
  rows: string[][];
  /** Whether rows or columns were left off. */
  clipped: boolean;
  /** A quote was left open, so that some cells may have run together. */
  malformed: boolean;
}

const filled = (row: string[]) => row.filter((cell) => cell.trim() !== "");

function split(text: string, delimiter: string, preview: number) {
  // In `a, "b, c"` the space would hide the quote from the parser.
  const tight = text.replace(/"[^"]*"|(?<=[,;]) +(?=")/g, (match) => match.trim());
  const { data, errors, meta } = Papa.parse<string[]>(tight, { delimiter, newline: "\n", preview });
  return { rows: data.filter((row) => filled(row).length > 0), errors, more: meta.truncated };
}

/** The commonest of the numbers, the larger on a tie, and how often it comes. */
function mode(numbers: number[]): { value: number; count: number } {
  const counts = new Map<number, number>();
  for (const number of numbers) counts.set(number, (counts.get(number) ?? 0) + 1);
  const [value, count] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
  return { value, count };
}

/** The one that gives the most rows the same width. Commas lose a tie, since they also turn up in numbers. */
function delimiterOf(text: string): string {
  const scores = DELIMITERS.map((delimiter) => {
    const { rows, errors } = split(text.slice(0, 64_000), delimiter, 50);
    const widths = rows.map((row) => row.length).filter((width) => width > 1);
    return widths.length * 3 < rows.length ? 0 : Math.max(0, mode(widths).count - errors.length / 2);
  });
  const best = Math.max(...scores);
  return best > 0 ? DELIMITERS[scores.indexOf(best)]! : ",";
}

/** Takes text whose lines end in LF. `cut` says that it is only the file's start. */
export function readTable(source: string, cut = false): Table {
  const hint = /^"?sep=(.)"?[,;]*\n/i.exec(source);
  const text = source.slice(hint?.[0].length, cut ? source.lastIndexOf("\n") + 1 || undefined : undefined);
  const { rows, errors, more } = split(text, hint?.[1] ?? delimiterOf(text), MAX_ROWS * 3);

  // A title fills one cell where the table fills several. A header whose first cell is empty is no title.
  const usual = mode(rows.map((row) => filled(row).length)).value;
  const isTitle = (row: string[]) => usual > 1 && filled(row).length === 1 && row[0]!.trim() !== "";
  const start = rows.findIndex((row) => !isTitle(row));
  const body = rows.slice(start, start + 1 + MAX_ROWS);

  const width = Math.max(0, ...body.map((row) => row.findLastIndex((cell) => cell.trim() !== "") + 1));
  const fit = (row: string[]) => Array.from({ length: Math.min(width, MAX_COLUMNS) }, (_, at) => row[at] ?? "");
  const [header = [], ...data] = body.map(fit);
  return {
    preamble: rows.slice(0, start).map((row) => row[0]!),
    header,
    rows: data,
    clipped: cut || more || rows.length > start + body.length || width > MAX_COLUMNS,
    malformed: !cut && errors.some(({ type }) => type === "Quotes"),
  };
}
