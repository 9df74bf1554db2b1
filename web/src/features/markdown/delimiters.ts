export const FENCED =
  /^[ \t>]*(?:[-+*] |\d+[.)] )?(?<fence>`{3,}(?!.*`)|~{3,})[^]*?(?:^[ \t>]*\k<fence>[`~]*[ \t]*$|(?![^]))/;
export const INLINE_CODE = /(?<!`)(?<ticks>`+)(?!`).{1,2000}?(?<!`)\k<ticks>(?!`)/;
const ESCAPE = /\\[\\$]/;
const DOUBLE_DOLLAR = /\$\$(?<doubled>[^]{1,4000}?)\$\$/;
const BRACKETS = /\\\[(?<bracketed>[^]{1,4000}?)\\\]/;
const PARENTHESES = /\\\((?<inline>.{1,1000}?)\\\)/;
// Prices and shell variables give themselves away: by a word after the amount, a space before the second
// dollar, or a letter or digit after it.
const DOLLAR = /(?<![\w$])\$(?![\d.,]+ [a-z]{2})(?<single>[^\s$`](?:[^$`\n]{0,1000}?[^\s$`\\])?)\$(?![\w{$])/;

const TOKEN = new RegExp(
  [FENCED, INLINE_CODE, ESCAPE, DOUBLE_DOLLAR, BRACKETS, PARENTHESES, DOLLAR].map(({ source }) => source).join("|"),
  "gm",
);

type Groups = Partial<Record<"doubled" | "bracketed" | "inline" | "single", string>>;

/** Models mark maths in four ways. This writes each of them with `$$`, the one that prose never uses. */
export function unifyMaths(text: string): string {
  return text.replace(TOKEN, (whole: string, ...rest: unknown[]) => {
    const { doubled, bracketed, inline, single } = rest.at(-1) as Groups;
    const display = doubled ?? bracketed;
    const tex = (display ?? inline ?? single)?.trim();
    if (!tex) return whole;

    const start = rest.at(-3) as number;
    const before = text.slice(text.lastIndexOf("\n", start) + 1, start);
    const alone = /^[ \t]*$/.test(before) && /^[ \t]*(\r?\n|$)/.test(text.slice(start + whole.length));
    if (display !== undefined && alone) return `$$\n${before}${tex}\n${before}$$`;
    // Within a sentence, `\[1\]` is more often an escaped bracket than a formula.
    if (doubled !== undefined || (bracketed !== undefined && !/[\\=^_]/.test(tex))) return whole;
    return `$$${tex}$$`;
  });
}
