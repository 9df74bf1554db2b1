import { useMutation } from "@tanstack/react-query";
import { FoldVertical } from "lucide-react";
import type { Session, View } from "@/features/conversation/session";
import { t } from "@/i18n";
import { Button, Spinner } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { Popover } from "@/ui/Popover";
import { figure, percent } from "./figures";
import { Spending } from "./Spending";

/** The share of the window at which the server compacts by itself. */
const DUE = 0.8;

/** A ring that fills with the context, and opens into what the thread has used. */
export function UsageMeter({ session, view }: { session: Session; view: View }) {
  const { context_usage: context, token_usage: usage } = view.conversation.values;
  const compact = useMutation({ mutationFn: session.compact });
  if (!context) return null;
  const { token_count: used, max_context_tokens: size } = context;
  const share = Math.min(used / size, 1);
  const label = t("Context: {{used}} used", { used: percent(used, size) });
  const blocked = view.run ? t("once the agent has stopped") : view.branch && t("in the newest version");
  const button = (
    <button
      type="button"
      aria-label={label}
      title={label}
      className="flex h-8 shrink-0 items-center gap-1.5 rounded-lg px-2 text-xs text-soft tabular-nums hover:bg-wash hover:text-ink @max-lg:group-data-crowded:hidden"
      onClick={() => compact.isSuccess && compact.reset()}
    >
      {compact.isPending ? <Spinner /> : <Ring share={share} failed={compact.isError} />}
      {percent(used, size)}
    </button>
  );
  return (
    <Popover label={t("Context and usage")} button={button} align="end">
      <section className="space-y-2.5 p-3.5">
        <div className="flex items-baseline justify-between gap-3">
          <h2 className="font-medium">{t("Context")}</h2>
          <p className="text-soft tabular-nums">
            {t("{{used}} of {{size}} tokens", { used: figure(used), size: figure(size) })}
          </p>
        </div>
        <div aria-hidden className="h-1.5 overflow-hidden rounded-full bg-wash">
          <div className="h-full min-w-1 rounded-full bg-accent" style={{ width: `${share * 100}%` }} />
        </div>
        <div className="flex items-center gap-3">
          <p role="status" className="flex-1 text-xs text-soft">
            {compact.data
              ? (compact.data.reason ?? t("Compacted. The transcript stays whole."))
              : blocked
                ? t("You can compact {{blocked}}.", { blocked })
                : t("At {{due}}, older steps are summarised for the model.", { due: percent(DUE, 1) })}
          </p>
          <Button
            icon={compact.isPending ? undefined : FoldVertical}
            disabled={!!blocked}
            aria-disabled={compact.isPending}
            onClick={() => compact.isPending || compact.mutate()}
          >
            {compact.isPending && <Spinner />}
            {t("Compact now")}
          </Button>
        </div>
        <Failure error={compact.error} />
      </section>
      {usage && <Spending threadId={session.threadId} usage={usage} />}
    </Popover>
  );
}

function Ring({ share, failed }: { share: number; failed: boolean }) {
  return (
    <svg viewBox="0 0 18 18" aria-hidden className="size-[0.9375rem] -rotate-90 fill-none stroke-[2.5]">
      <circle cx="9" cy="9" r="7" className={failed ? "stroke-bad/50" : "stroke-soft/30"} />
      <circle
        cx="9"
        cy="9"
        r="7"
        pathLength="1"
        strokeDasharray={`${share} 1`}
        strokeLinecap="round"
        className={failed ? "stroke-bad" : share < DUE - 0.1 ? "stroke-current" : "stroke-accent"}
      />
    </svg>
  );
}
