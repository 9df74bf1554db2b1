import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decode, detectEncoding } from "./decode";
import { formatSize, sandboxPath } from "./names";
import { fileUrl } from "./scope";
import { MAX_COLUMNS, MAX_ROWS, readTable } from "./table";

const hex = (digits: string) => Buffer.from(digits, "hex");
const read = (bytes: Uint8Array, cut = false) => decode(bytes, detectEncoding(bytes, cut)!, cut);

describe("text", () => {
  const text = "name,city\nZoë,Besançon\n";

  test.each([
    ["UTF-8", Buffer.from(text)],
    ["UTF-8 with a BOM and CRLF", Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
    ["CR endings", Buffer.from(text.replaceAll("\n", "\r"))],
    ["UTF-16 LE", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16 BE", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["UTF-16 with no BOM", Buffer.from(text, "utf16le")],
    ["Windows-1252", Buffer.from(text, "latin1")],
  ])("saved as %s reads like a clean file", (_, bytes) => expect(read(bytes)).toBe(text));

  test.each([
    ["城市,销量\n北京,1", "b3c7cad02ccffac1bf0ab1b1bea92c31"],
    ["名前,すし", "96bc914f2c82b782b5"],
    ["Город,Москва", "c3eef0eee42ccceef1eae2e0"],
    ["Größe", "4772f6df65"],
  ])("%j is recognised in its legacy encoding", (expected, bytes) => expect(read(hex(bytes))).toBe(expected));

  test("a preview that ends inside a character is still UTF-8", () => {
    expect(read(Buffer.from("中中").subarray(0, 5), true)).toBe("中");
  });

  test("a binary file is not text, but text with a stray NUL is", () => {
    expect(detectEncoding(Buffer.from("a line\0 of text"))).toBe("utf-8");
    expect(detectEncoding(hex("89504e470d0a1a0a0000000d49484452"))).toBeNull();
    expect(detectEncoding(hex("504b0304140000000800"))).toBeNull();
  });
});

describe("a table", () => {
  const clean = {
    header: ["city", "sales"],
    rows: [
      ["Oslo", "1,5"],
      ["Bern", "007"],
    ],
    clipped: false,
    malformed: false,
  };

  test.each([
    ["commas", 'city,sales\nOslo,"1,5"\nBern,007\n'],
    ["a space before a quoted cell", 'city,sales\nOslo, "1,5"\nBern,007\n'],
    ["semicolons", "city;sales\nOslo;1,5\nBern;007"],
    ["tabs", "city\tsales\nOslo\t1,5\nBern\t007\n"],
    ["Excel's separator line", "sep=|\ncity|sales\nOslo|1,5\nBern|007\n"],
    ["empty rows and trailing separators", "\ncity;sales;\n;;\nOslo;1,5;\n\nBern;007;\n"],
  ])("with %s has the same cells", (_, text) => expect(readTable(text)).toEqual({ ...clean, preamble: [] }));

  test("keeps a title apart from its header", () => {
    const table = readTable("Sales, by city;\n\ncity;sales\nOslo;1,5\nBern;007\n");
    expect(table).toEqual({ ...clean, preamble: ["Sales, by city"] });
  });

  test("may leave its first column unnamed, as pandas does", () => {
    expect(readTable(",sales\n0,4\n1,5\n")).toMatchObject({ preamble: [], header: ["", "sales"] });
  });

  test("loses no cell of a row that is longer than the header", () => {
    expect(readTable("a,b\n1,2\n3,4,5\n").rows).toEqual([
      ["1", "2", ""],
      ["3", "4", "5"],
    ]);
  });

  test("with an open quote says so", () => {
    expect(readTable('a,b\n1,"2\n3,4\n').malformed).toBe(true);
  });

  test("is clipped at its limits, and never shows half a row", () => {
    const table = readTable(`${"x,".repeat(MAX_COLUMNS)}x\n`.repeat(MAX_ROWS + 5));
    expect([table.rows.length, table.header.length, table.clipped]).toEqual([MAX_ROWS, MAX_COLUMNS, true]);
    expect(readTable("a,b\n1,200\n2,3", true)).toMatchObject({ rows: [["1", "200"]], clipped: true });
  });

  test("gives back any quoted cells", () => {
    const cell = fc.array(fc.constantFrom(...'a1 ",;\t|\n中=<')).map((letters) => `x${letters.join("")}`);
    const cells = fc.array(fc.tuple(cell, cell, cell), { minLength: 2, maxLength: 8 });
    fc.assert(
      fc.property(cells, fc.constantFrom(",", ";", "\t"), (rows, delimiter) => {
        const lines = rows.map((row) => row.map((value) => `"${value.replaceAll('"', '""')}"`).join(delimiter));
        const table = readTable(lines.join("\n"));
        expect([table.header, ...table.rows]).toEqual(rows);
      }),
      { seed: 1 },
    );
  });

  test("of any bytes is rectangular", () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 200 }), fc.boolean(), (bytes, cut) => {
        const { header, rows } = readTable(decode(bytes, detectEncoding(bytes, cut) ?? "utf-8", cut), cut);
        expect(rows.filter((row) => row.length !== header.length)).toEqual([]);
      }),
      { seed: 1 },
    );
  });
});

test("a link is resolved from its document's folder, and only to the thread's files", () => {
  const resolve = (link: string) => sandboxPath(link, "/mnt/user-data/outputs/report");
  expect(resolve("../a%20b.png")).toBe("/mnt/user-data/outputs/a b.png");
  expect(resolve("100%.png")).toBe("/mnt/user-data/outputs/report/100%.png");
  for (const link of ["https://example.com/a", "//example.com/a", "#top", "/etc/passwd", "../../../a", ""]) {
    expect(resolve(link)).toBeNull();
  }
});

test("a file's name stays a name in its URL", () => {
  expect(fileUrl("t", { path: "/mnt/a?b#c%.txt" }, "download")).toBe(
    "/api/threads/t/artifacts/mnt/a%3Fb%23c%25.txt?download=true",
  );
});

test("sizes are rounded to what a person needs", () => {
  expect([0, 999, 1536, 100 * 2 ** 20].map(formatSize)).toEqual(["0 B", "999 B", "1.5 KB", "100 MB"]);
});
