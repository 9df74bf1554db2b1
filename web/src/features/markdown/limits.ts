const MAX_LENGTH = 200_000;
const DEEP_NESTING = /^(?:[ \t]{0,4}(?:>|[-+*] |\d{1,9}[.)] )){40}/m;

/** Whether parsing this as Markdown is quick enough not to freeze the page. */
export const isTractable = (text: string) => text.length <= MAX_LENGTH && !DEEP_NESTING.test(text);
