import { createContext, lazy, memo, use, type ComponentProps } from "react";
import ReactMarkdown, { defaultUrlTransform, type Components, type ExtraProps } from "react-markdown";
import remarkGfm from "remark-gfm";
import remarkMath from "remark-math";
import remend from "remend";
import { OUTPUTS, sandboxPath, UPLOADS } from "@/features/files/names";
import { FileScope, fileUrl } from "@/features/files/scope";
import { CITATION_PREFIX } from "@/features/sources/citations";
import { UnseenMark } from "@/features/sources/UnseenMark";
import { Fallback } from "@/ui/Fallback";
import { CodeBlock } from "./CodeBlock";
import { unifyMaths } from "./delimiters";
import { Diagram } from "./Diagram";
import { sectionsOf } from "./sections";
import { Table } from "./Table";

const Formula = lazy(() => import("./Formula"));
const Folder = createContext(OUTPUTS);
/** Where the text ends, in a section that is still being written. */
const GrowingAt = createContext(Infinity);

interface SyntaxNode {
  type: string;
  value?: string;
  children?: SyntaxNode[];
}

/** HTML is shown as text, or as code where it is a block. Only `<br>` counts: a table cell has no other line break. */
function showHtml(parent: SyntaxNode) {
  for (const node of parent.children ?? []) {
    if (node.type !== "html") showHtml(node);
    else if (/^<br\s*\/?>$/i.test(node.value ?? "")) node.type = "break";
    else if (parent.type === "root") node.type = "code";
  }
}

function dropCitationPrefixes(node: SyntaxNode) {
  const first = node.children?.[0];
  if (node.type === "link" && first?.type === "text") first.value = first.value?.replace(CITATION_PREFIX, "");
  node.children?.forEach(dropCitationPrefixes);
}

function Maths({ tex, display }: { tex: string; display: boolean }) {
  return (
    <Fallback plain={<code>{tex}</code>}>
      <Formula tex={tex} display={display} />
    </Fallback>
  );
}

function Block({ node }: ExtraProps) {
  const growing = (node?.position?.end.offset ?? 0) >= use(GrowingAt);
  const code = node?.children[0];
  if (code?.type !== "element") return null;
  const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
  const language = /language-([^,]+)/.exec(String(code.properties.className))?.[1];
  if (language === "math") return <Maths tex={text} display />;
  const source = text.replace(/\n$/, "");
  if (language === "mermaid") return <Diagram source={source} growing={growing} />;
  return <CodeBlock code={source} language={language} growing={growing} />;
}

function Anchor({ href = "", id, children }: ComponentProps<"a">) {
  const { snapshot, open } = use(FileScope);
  const folder = use(Folder);
  const path = sandboxPath(href, folder);
  if (path) {
    return (
      <button type="button" className="link text-left" onClick={() => open({ path, snapshot })}>
        {children}
      </button>
    );
  }
  if (!href) return children;
  return (
    <>
      <a id={id} href={href} className="link" rel="noreferrer" target={href.startsWith("#") ? undefined : "_blank"}>
        {children}
      </a>
      {!folder.startsWith(UPLOADS) && <UnseenMark url={href} />}
    </>
  );
}

/** Loading an outside image would let a model send what it has read to any host, so that becomes a link. */
function Picture({ src = "", alt }: ComponentProps<"img">) {
  const { threadId, snapshot } = use(FileScope);
  const path = sandboxPath(src, use(Folder));
  if (!path) return <Anchor href={src}>{alt || src}</Anchor>;
  const url = fileUrl(threadId, { path, snapshot });
  return <img src={url} alt={alt} loading="lazy" className="max-h-[32rem] rounded-lg border bg-white" />;
}

const COMPONENTS: Components = {
  a: Anchor,
  img: Picture,
  pre: Block,
  code: ({ className, children }) =>
    className?.includes("math-inline") && typeof children === "string" ? (
      <Maths tex={children} display={false} />
    ) : (
      <code>{children}</code>
    ),
  table: Table,
};

const PLUGINS: ComponentProps<typeof ReactMarkdown>["remarkPlugins"] = [
  // "~5 to ~10" is not a strike-through.
  [remarkGfm, { singleTilde: false }],
  [remarkMath, { singleDollarTextMath: false }],
  () => showHtml,
  () => dropCitationPrefixes,
];

const safeUrl = (url: string) => defaultUrlTransform(url.replace(/^(sandbox:|file:\/\/)(?=\/mnt\/)/, ""));

interface Props {
  text: string;
  streaming?: boolean;
  folder?: string;
}

export const Section = memo(function Section({ source }: { source: string }) {
  return (
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS} urlTransform={safeUrl}>
      {source}
    </ReactMarkdown>
  );
});

export default function RichText({ text, streaming, folder = OUTPUTS }: Props) {
  const sections = sectionsOf(unifyMaths(text));
  if (streaming) sections.push(remend(sections.pop()!, { linkMode: "text-only", htmlTags: false }));
  return (
    <Folder value={folder}>
      {sections.map((source, at) => (
        <GrowingAt key={at} value={streaming && at === sections.length - 1 ? source.trimEnd().length : Infinity}>
          <Section source={source} />
        </GrowingAt>
      ))}
    </Folder>
  );
}
