// What the page reads out of typed text. The server has the last word on both.

interface Described {
  name: string;
  description: string;
}

/** The `name` in a SKILL.md's front matter. */
export function nameIn(content: string): string | undefined {
  const frontMatter = /^\s*---[ \t]*\r?\n([^]*?)^---/m.exec(content)?.[1] ?? "";
  return /^name:\s*["']?([^\r\n"'#]*[^\s"'#])/m.exec(frontMatter)?.[1];
}

/** What follows the slash, while a message is no more than the start of a `/name`. */
export const slashQuery = (text: string) => /^\/([a-z0-9-]{0,64})$/i.exec(text)?.[1]?.toLowerCase();

/** Those that fit the query: first by the start of the name, then by any part of it, then by a word of the description. */
export function search<T extends Described>(skills: T[], query: string): T[] {
  const wanted = query.trim().toLowerCase();
  // Scripts without spaces have no starts of words to go by.
  const startOfWord = /^\w/.test(wanted) ? ` ${wanted}` : wanted;
  const fit = ({ name, description }: T) =>
    [
      name === wanted,
      name.startsWith(wanted),
      name.includes(wanted),
      ` ${description.toLowerCase()}`.includes(startOfWord),
    ].indexOf(true);
  return skills.filter((skill) => fit(skill) >= 0).sort((one, other) => fit(one) - fit(other));
}
