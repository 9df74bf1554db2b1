import { t } from "@/i18n";
import type { Page } from "./results";
import { SourceLink } from "./SourceLink";

export function SearchHits({ hits }: { hits: Page[] }) {
  return (
    <ol aria-label={t("Pages found")} className="max-h-80 space-y-2.5 overflow-y-auto px-3.5 py-3 text-sm">
      {hits.map(({ url, title, snippet }) => (
        <li key={url}>
          <SourceLink url={url} title={title} />
          <p className="line-clamp-2 text-xs wrap-anywhere text-soft">{snippet}</p>
        </li>
      ))}
    </ol>
  );
}
