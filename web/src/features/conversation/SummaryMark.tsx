import { FoldVertical } from "lucide-react";
import { t } from "@/i18n";
import { Fold } from "@/ui/Fold";

/** Where the part of the transcript ends that the model knows only from a summary. */
export function SummaryMark({ text }: { text: string }) {
  const summary = (
    <>
      <FoldVertical size={15} className="shrink-0" aria-hidden />
      {t("Summarised up to here")}
    </>
  );
  return (
    <Fold
      summary={summary}
      className="relative my-3 before:absolute before:inset-x-0 before:top-4 before:border-t before:border-dashed before:border-soft/40 [&>button]:relative [&>button]:mx-auto [&>button]:bg-page [&>button]:px-3"
    >
      <div className="divide-y overflow-hidden rounded-xl border bg-card text-sm">
        <p className="bg-side px-4 py-2 text-xs text-soft">
          {t("The model reads this in place of the steps above, which it can still search.")}
        </p>
        <div
          role="group"
          aria-label={t("Summary")}
          tabIndex={0}
          className="max-h-80 overflow-y-auto px-4 py-3 leading-relaxed wrap-anywhere whitespace-pre-wrap -outline-offset-2"
        >
          {text.trim()}
        </div>
      </div>
    </Fold>
  );
}
