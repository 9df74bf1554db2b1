import { FENCED } from "./delimiters";

const MAX_LENGTH = 200_000;
const MAX_BLOCK_LENGTH = 50_000;
/** Pairing brackets and emphasis marks takes time that grows with the square of their number in a block. */
const MAX_BLOCK_MARKS = 2000;
const DEEP_NESTING = /^(?:[ \t]{0,4}(?:>|[-+*] |\d{1,9}[.)] )){40}/m;

/** Whether parsing this as Markdown is quick enough not to freeze the page. */
export function isTractable(text: string): boolean {
  if (text.length > MAX_LENGTH) return false;
  const prose = text.replace(new RegExp(FENCED, "gm"), "");
  const fits = (block: string) => block.length <= MAX_BLOCK_LENGTH && block.split(/[[*_]/).length <= MAX_BLOCK_MARKS;
  return !DEEP_NESTING.test(prose) && prose.split(/\n\r?\n/).every(fits);
}
