// Finding web addresses in text, and telling when two name the same page.

const URL_IN_TEXT = /https?:\/\/[^\s<>[\]"`\\|“”，。；：！？、（）「」]{1,4096}/gi;
const TRACKING = /^(utm_.*|fbclid|gclid|msclkid|srsltid)$/;

const times = (text: string, mark: string) => text.split(mark).length - 1;

/** Without the punctuation of the sentence or the link around it. */
function trimmed(url: string): string {
  let unopened = times(url, ")") - times(url, "(");
  let end = url.length;
  while (".,;:!?*'".includes(url[end - 1]!) || (url[end - 1] === ")" && unopened-- > 0)) end--;
  return url.slice(0, end);
}

/** Also those in JSON and HTML, which escape some of their characters. */
export function urlsIn(text: string): string[] {
  const plain = text.replace(/\\([/()_])/g, "$1").replaceAll("&amp;", "&");
  return (plain.match(URL_IN_TEXT) ?? []).map(trimmed);
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export function webUrl(text: string): URL | undefined {
  try {
    return /^https?:\/\//i.test(text) ? new URL(text) : undefined;
  } catch {
    return undefined;
  }
}

export const siteOf = (url: string) => webUrl(url)?.host.replace(/^www\./, "");

/** The same for every spelling of a page's address. None for what is no web address. */
export function pageKey(text: string): string | undefined {
  const url = webUrl(text);
  if (!url) return undefined;
  const query = [...url.searchParams].filter(([name]) => !TRACKING.test(name)).sort();
  return `${siteOf(text)}${decoded(url.pathname).replace(/\/$/, "")}?${new URLSearchParams(query).toString()}`;
}
