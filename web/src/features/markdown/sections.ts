/** Each section costs a parser of its own, so short blocks share one. */
const LEAST_LENGTH = 400;

const FENCE = /^[ \t]*(?:[-+*] |\d+[.)] )?(`{3,}(?!.*`)|~{3,}|\$\$(?!.*\$))/;
/** A line that cannot belong to a list, or to indented code, above it. */
const FRESH_BLOCK = /^(?![-+*](\s|$)|\d+[.)](\s|$))\S/;
/** Footnotes and named links reach across the whole text, and some HTML runs on past an empty line. */
const FAR_REACHING = /^[ \t>]*(\[[^\]\n]+\]:|<(!--|pre|script|style|textarea))/i;

/** Cuts Markdown where the parts mean the same apart, so that a growing reply parses only its last part again. */
export function sectionsOf(text: string, leastLength = LEAST_LENGTH): string[] {
  const sections = [""];
  let fence: string | undefined;
  let afterGap = false;
  for (const line of text.split(/(?<=\n)/)) {
    if (!fence && FAR_REACHING.test(line)) return [text];
    if (!fence && afterGap && FRESH_BLOCK.test(line) && sections.at(-1)!.length >= leastLength) sections.push("");
    sections[sections.length - 1] += line;

    const mark = FENCE.exec(line)?.[1];
    if (!fence) fence = mark;
    else if (line.trim() === mark && mark.startsWith(fence)) fence = undefined;
    afterGap = line.trim() === "";
  }
  return sections;
}
