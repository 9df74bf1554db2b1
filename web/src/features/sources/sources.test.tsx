import fc from "fast-check";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import type { Values } from "@/api/types";
import RichText from "@/features/markdown/RichText";
import { citationsIn } from "./citations";
import { seenIn, SeenLinks } from "./seen";
import { pageKey, urlsIn } from "./urls";

const result = (name: string, content: string, status = "success") => ({ type: "tool", name, content, status });
const thread = (messages: object[], sources: object[] = []) => seenIn({ messages, sources } as Values);

test("spellings of one page share a key, and other pages do not", () => {
  const same = [
    "http://WWW.a.test:80/caf%C3%A9/?y=2&x=1",
    "https://a.test/café?x=1&utm_source=chat&y=2#part",
    "https://a.test/b/../café?x=%31&y=2",
  ];
  expect(new Set(same.map(pageKey)).size).toBe(1);
  const others = ["/café", "/Café", "/café?x=1", "/café?x=2", "/caf", ":81/café", ".evil.test/café", "@b.test/café"];
  expect(new Set(others.map((rest) => pageKey(`https://a.test${rest}`))).size).toBe(others.length);
});

test.each([
  ["See (https://a.test/x_(y)).", ["https://a.test/x_(y)"]],
  ["**[A](https://a.test/1)**, <https://a.test/2>", ["https://a.test/1", "https://a.test/2"]],
  ['{"u": "https:\\/\\/a.test\\/?x=1&amp;y=2\\n"}', ["https://a.test/?x=1&y=2"]],
  ["见https://a.test/鹿。还有", ["https://a.test/鹿"]],
])("the addresses in %j are found", (text, urls) => expect(urlsIn(text)).toEqual(urls));

test("an address counts as seen when it came from a person or a tool, and not from a model", () => {
  const write = { name: "write_file", args: { content: "[x](https://a.test/written)\nMore" } };
  const seen = thread(
    [
      { type: "human", content: "Compare https://a.test/asked with (b.test/bare)." },
      result("bash", "origin https://a.test/printed"),
      result("web_fetch", "https://a.test/failed is gone", "error"),
      result("task", "Done: https://a.test/claimed and https://a.test/found"),
      { type: "ai", content: "https://a.test/said", tool_calls: [write] },
      result("read_file", "https://a.test/written https://a.test/claimed"),
    ],
    [{ url: "https://a.test/found", title: "Found", read: true }],
  );
  const names = ["asked", "printed", "found", "failed", "claimed", "said", "written"];
  expect(names.filter((name) => seen(`https://a.test/${name}`))).toEqual(["asked", "printed", "found"]);
  expect([seen("https://b.test/bare")?.read, seen("https://a.test/found#top")?.read]).toEqual([false, true]);
});

test("an answer's citations are its links outside code, each once", () => {
  const answer = `[citation:One](https://a.test/1) [again](https://a.test/1#b) https://a.test/2 [f](/mnt/x)
\`https://a.test/inline\`
\`\`\`
https://a.test/block
\`\`\``;
  expect(citationsIn(answer)).toEqual([
    { url: "https://a.test/1", label: "One" },
    { url: "https://a.test/2", label: "" },
  ]);
});

test("only an unseen link is marked, and none in a file that the person uploaded", () => {
  const render = (text: string, folder?: string) =>
    renderToStaticMarkup(
      <SeenLinks value={thread([result("bash", "https://a.test/1")])}>
        <RichText text={text} folder={folder} />
      </SeenLinks>,
    );
  expect(render("[citation: One](https://a.test/1) [mail](mailto:a@a.test)")).toMatch(/^(?!.*Not seen).*>One<\/a>/);
  expect(render("[Two](https://a.test/2)")).toContain("Not seen");
  expect(render("[Two](https://a.test/2)", "/mnt/user-data/uploads")).not.toContain("Not seen");
});

test("whatever the text, every citation is a web address", () => {
  const piece = fc.constantFrom("http://", "a.test", "[", "](", ")", "(", "%", ".", "`", " ", ":", "\\", "javascript:");
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) =>
      citationsIn(pieces.join("")).every(({ url }) => new URL(url).protocol === "http:"),
    ),
    { seed: 1 },
  );
});
