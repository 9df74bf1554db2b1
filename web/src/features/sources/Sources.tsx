import { Link2, TriangleAlert } from "lucide-react";
import { use, useMemo } from "react";
import type { Turn } from "@/features/conversation/turns";
import { t } from "@/i18n";
import { count } from "@/ui/count";
import { Fold } from "@/ui/Fold";
import { citationsIn } from "./citations";
import { pageOf } from "./results";
import { SeenLinks } from "./seen";
import { SourceLink } from "./SourceLink";
import { UNSEEN } from "./UnseenMark";
import { pageKey } from "./urls";

/** A longer list starts folded. */
const FEW = 8;

/** What a turn's answer links to, and then the other pages that it read. */
export function Sources({ said, work }: { said: string; work: Turn["work"] }) {
  const seen = use(SeenLinks);
  const pages = useMemo(() => {
    const listed = new Map(citationsIn(said).map((citation) => [pageKey(citation.url), citation]));
    for (const { url } of work.flatMap((message) => (message.type === "tool" && pageOf(message)) || [])) {
      if (!listed.has(pageKey(url))) listed.set(pageKey(url), { url, label: "" });
    }
    return [...listed.values()];
  }, [said, work]);
  if (!seen || pages.length === 0) return null;

  const unseen = pages.filter(({ url }) => !seen(url)).length;
  const summary = (
    <>
      <Link2 size={15} className="shrink-0" aria-hidden />
      <span>
        {count(pages.length, "source")}
        {unseen > 0 && <span className="text-warn">{t(", {{unseen}} not seen", { unseen })}</span>}
      </span>
    </>
  );
  return (
    <Fold summary={summary} suggestOpen={pages.length <= FEW}>
      <ol aria-label={t("Sources")} className="divide-y rounded-xl border bg-card text-sm">
        {pages.map(({ url, label }) => {
          const sighting = seen(url);
          return (
            <li key={url} className="flex items-baseline justify-between gap-x-4 px-3.5 py-2 max-sm:flex-col">
              <span className="max-w-full min-w-0">
                <SourceLink url={url} title={sighting?.title || label} />
              </span>
              {sighting ? (
                <span className="shrink-0 text-xs text-soft">{sighting.read ? t("Read") : t("Seen, not opened")}</span>
              ) : (
                <span className="shrink-0 text-xs text-warn">
                  <TriangleAlert size={12} className="mr-1 inline align-[-0.1em]" aria-hidden />
                  {UNSEEN}
                </span>
              )}
            </li>
          );
        })}
      </ol>
    </Fold>
  );
}
