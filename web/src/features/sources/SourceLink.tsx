import { siteOf } from "./urls";

/** A page's title is its author's to choose, so the site stands beside it. */
export function SourceLink({ url, title }: { url: string; title: string }) {
  const site = siteOf(url);
  if (!site) return title;
  return (
    <span className="flex min-w-0 items-baseline gap-2">
      <a href={url} title={url} target="_blank" rel="noreferrer" className="link truncate">
        {title || url}
      </a>
      {title && <span className="max-w-44 shrink-0 truncate text-xs text-soft">{site}</span>}
    </span>
  );
}
