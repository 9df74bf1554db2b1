import { FENCED, INLINE_CODE } from "@/features/markdown/delimiters";
import { pageKey, urlsIn } from "./urls";

export interface Citation {
  url: string;
  /** Empty for a bare address. */
  label: string;
}

/** DeerFlow's skills write `[citation:Title](url)`. */
export const CITATION_PREFIX = /^citation:\s*/i;

const CODE = new RegExp(`${FENCED.source}|${INLINE_CODE.source}`, "gm");
const LINK_START = /\[([^[\]\n]{1,300})\]\(<?(?=(http\S{1,4096}))/g;

/** The pages that a Markdown text links to, each once, in order. */
export function citationsIn(markdown: string): Citation[] {
  const prose = markdown.replace(CODE, " ");
  const labels = new Map(
    [...prose.matchAll(LINK_START)].reverse().map(([, label, rest]) => [urlsIn(rest!)[0], label!]),
  );
  const cited = new Map<string, Citation>();
  for (const url of urlsIn(prose)) {
    const key = pageKey(url);
    if (key && !cited.has(key)) cited.set(key, { url, label: labels.get(url)?.replace(CITATION_PREFIX, "") ?? "" });
  }
  return [...cited.values()];
}
