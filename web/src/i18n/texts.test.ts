import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const FILES = readdirSync(ROOT, { recursive: true, encoding: "utf8" });
const read = (file: string) => readFileSync(join(ROOT, file), "utf8");

const SPOKEN = /^(aria-label|label|title|hint|lead|description|verb|alt|summary)$/;
/** The same in every language. */
const NAMES = /^(Brocket|[A-Z_.]+|SKILL\.md)$/;

const chinese = FILES.filter((file) => file.endsWith("zh.json")).flatMap((file) =>
  Object.entries(JSON.parse(read(file)) as Record<string, string>),
);
const used = new Set<string>();
const bare: string[] = [];

function visit(node: ts.Node) {
  const report = (text: string) => {
    if (/[A-Za-z]{2}/.test(text) && !NAMES.test(text.trim()))
      bare.push(`${node.getSourceFile().fileName}: ${text.trim()}`);
  };
  if (ts.isCallExpression(node)) {
    const [callee, first, second] = [node.expression.getText(), ...node.arguments];
    if (callee === "count" && second && ts.isStringLiteral(second)) used.add(`{{amount}} ${second.text}s`);
    if (/^(t|rich)$/.test(callee) && first) {
      if (ts.isStringLiteral(first)) used.add(first.text);
      else report(first.getText());
    }
  } else if (ts.isJsxText(node)) {
    if (!/^<(code|kbd|pre)\b/.test(node.parent.getText())) report(node.text);
  } else if (ts.isStringLiteral(node) && ts.isJsxAttribute(node.parent) && SPOKEN.test(node.parent.name.getText())) {
    report(node.text);
  }
  node.forEachChild(visit);
}

for (const file of FILES.filter((file) => /\.tsx?$/.test(file) && !/\.(test|d)\.|^i18n|count\.ts$/.test(file))) {
  visit(ts.createSourceFile(file, read(file), ts.ScriptTarget.Latest, true));
}

test("no page has text that is left out of translation", () => expect(bare).toEqual([]));

test("every text has its Chinese, and no Chinese is left over", () => {
  const translated = new Set(chinese.map(([english]) => english));
  expect({
    missing: [...used].filter((text) => !translated.has(text)),
    unused: [...translated].filter((text) => !used.has(text)),
  }).toEqual({ missing: [], unused: [] });
});

test("a text has one translation, with the same placeholders", () => {
  const placeholders = (text: string) => [...new Set(text.match(/\{\{\w+\}\}/g))].sort().join();
  const merged = new Map(chinese);
  const faulty = chinese.filter(
    ([english, text]) => !text || merged.get(english) !== text || placeholders(english) !== placeholders(text),
  );
  expect(faulty).toEqual([]);
});
