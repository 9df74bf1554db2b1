import fc from "fast-check";
import { renderToStaticMarkup } from "react-dom/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { FileScope } from "@/features/files/scope";
import { unifyMaths } from "./delimiters";
import { drawDiagram } from "./diagrams";
import { isTractable } from "./limits";
import RichText, { Section } from "./RichText";
import { sectionsOf } from "./sections";

const render = (text: string, streaming = false) =>
  renderToStaticMarkup(
    <FileScope value={{ threadId: "t", snapshot: "s", open() {} }}>
      <RichText text={text} streaming={streaming} />
    </FileScope>,
  );

test.each([
  ["so $x^2$ grows", "so $$x^2$$ grows"],
  ["so \\( a+b \\) holds", "so $$a+b$$ holds"],
  ["\\[\nE = mc^2\n\\]", "$$\nE = mc^2\n$$"],
  ["$$E = mc^2$$", "$$\nE = mc^2\n$$"],
  ["1. First\n   \\[ a = b \\]", "1. First\n   $$\n   a = b\n   $$"],
  ["```\n$a$\n```\n$b$", "```\n$a$\n```\n$$b$$"],
])("maths in %j is recognised", (text, unified) => expect(unifyMaths(text)).toBe(unified));

test.each([
  "It costs $5, or $10 with tax.",
  "From $5-$10, or 5$ and 6$.",
  "Set $HOME/$USER and ${A}${B}.",
  "An escaped \\$a\\$ and a note \\[1\\].",
  "Code `$x$` and ``a ` \\(b\\)``.",
  "```sh\necho $a$ \\(b\\)\n```",
  "- ~~~\n  an open fence, $a$",
])("%j holds no maths", (text) => expect(unifyMaths(text)).toBe(text));

test("HTML from a model is shown as text", () => {
  expect(render('Hi <img src=x onerror="alert(1)">')).toBe("<p>Hi &lt;img src=x onerror=&quot;alert(1)&quot;&gt;</p>");
  expect(render("<script>alert(1)</script>")).toContain("<code>&lt;script&gt;alert(1)&lt;/script&gt;</code>");
  expect(render("a<br>b")).toBe("<p>a<br/>\nb</p>");
});

test("a script link is only its text", () => {
  expect(render("[go](javascript:alert(1))")).toBe("<p>go</p>");
});

test("an outside image is a link, and a thread's own image is shown", () => {
  expect(render("![x](https://example.com/x.png)")).toMatch(/^<p><a href="https:\/\/example.com\/x.png"[^>]*>x<\/a>/);
  for (const target of ["/mnt/user-data/outputs/a%20b.png", "sandbox:/mnt/user-data/outputs/a%20b.png", "a%20b.png"]) {
    expect(render(`![x](${target})`)).toContain(
      'src="/api/threads/t/artifacts/mnt/user-data/outputs/a%20b.png?snapshot=s"',
    );
  }
});

test("an image cannot name another route of the server", () => {
  expect(render("![x](/mnt/user-data/../../api/models)")).not.toContain("<img");
  expect(render("![x](%2e%2e/%2e%2e/%2e%2e/api/models)")).not.toContain("<img");
});

test("marks that are still open while streaming are read as closed", () => {
  expect(render("Very **impor", true)).toBe("<p>Very <strong>impor</strong></p>");
});

test("a long reply is cut between blocks, never inside code or a list", () => {
  const blocks = ["One\n\n", "```\na\n\nb\n```\n\n1. c\n\n2. d\n\n   e\n\n", "Two"];
  expect(sectionsOf(blocks.join(""), 1)).toEqual(blocks);
});

test("sections read the same apart as together", () => {
  const blocks = [
    ...[
      "text",
      "# Title",
      "- a\n- b",
      "1. a",
      "2) b",
      "   indented",
      "    code",
      "> quote",
      "---",
      "<div>",
      "a|b\n-|-",
    ],
    ...["```js\na\n\nb\n```", "````\n```\n\na\n````", "- ```\n  a\n\n  ```", "~~~", "$$\na\n\nb\n$$"],
    ...["[a]: https://example.com", "See [a][^1]", "[^1]: Note", "<!--", "-->"],
  ];
  const html = (source: string) => renderToStaticMarkup(<Section source={source} />).replaceAll("\n", "");
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...blocks), { maxLength: 8 }), (chosen) => {
      const text = chosen.join("\n\n");
      expect(sectionsOf(text, 1).map(html).join("")).toBe(html(text));
    }),
    { seed: 1 },
  );
});

test("text that would freeze the parser is not given to it", () => {
  const texts = [">".repeat(500), "- ".repeat(500), "[a]".repeat(5000), "a\n\n".repeat(100_000)];
  expect(texts.map(isTractable)).toEqual([false, false, false, false]);
  expect(isTractable("```\n" + "a_b[0]\n".repeat(5000))).toBe(true);
  expect([50_000, 50_001].map((length) => isTractable("a".repeat(length)))).toEqual([true, false]);
  expect(isTractable("> > - a list in a quote\n\n" + "-".repeat(500))).toBe(true);
});

test("no mix of marks makes a script, a frame or a handler", () => {
  const marks = ["<script>", "<iframe ", "<a onclick=a>", "](javascript:a)", ..."$`\\[]()!*<>|\n a", "```", "$$"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...marks), { maxLength: 30 }), fc.boolean(), (parts, streaming) => {
      expect(render(parts.join(""), streaming)).not.toMatch(/<script|<iframe|<a onclick|href="javascript/);
    }),
    { seed: 1 },
  );
});

test("a diagram that is too long is not given to Mermaid", async () => {
  const drawing = { url: "blob:drawn", width: 1, height: 1 };
  class Drawer {
    onmessage?: (event: { data: unknown }) => void;
    postMessage() {
      this.onmessage?.({ data: drawing });
    }
  }
  vi.stubGlobal("Worker", Drawer);
  onTestFinished(() => {
    vi.unstubAllGlobals();
  });
  const draw = (length: number) =>
    drawDiagram({ source: "a".repeat(length), dark: false }, new AbortController().signal);
  expect(await draw(20_000)).toEqual(drawing);
  expect(await draw(20_001)).toEqual({ fault: "It has more than 20,000 characters." });
});
