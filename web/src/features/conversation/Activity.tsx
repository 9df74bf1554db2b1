import { useEffect, useState } from "react";
import { displayName, useModels } from "@/features/models/models";
import { figure } from "@/features/usage/figures";
import { t } from "@/i18n";
import { rich } from "@/i18n/rich";
import { Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import type { Conversation, Custom } from "./reducer";

/** The sign that a run is under way, with what it is busy with when no reply shows that. */
export function Activity({ conversation: { retry, compacting } }: { conversation: Conversation }) {
  return (
    <div className="-mt-4 flex min-h-6 gap-2.5 pl-0.5 text-sm text-soft">
      <span className="mt-[0.4375rem] size-2.5 shrink-0 animate-pulse rounded-full bg-accent" />
      <span role="status" className="min-w-0 pt-0.5 wrap-anywhere">
        {retry ? (
          <Retry key={retry.attempt} retry={retry} />
        ) : compacting?.type === "context_compacted" ? (
          t("Compacted the context from {{tokens_before}} to {{tokens_after}} tokens.", {
            tokens_before: figure(compacting.tokens_before),
            tokens_after: figure(compacting.tokens_after),
          })
        ) : (
          compacting && t("Summarising older steps, to make room…")
        )}
      </span>
    </div>
  );
}

function Retry({ retry: { attempt, max_attempts, wait_ms, reason } }: { retry: Custom<"llm_retry"> }) {
  const [seconds, setSeconds] = useState(Math.ceil(wait_ms / 1000));
  useEffect(() => {
    const due = performance.now() + wait_ms;
    const timer = setInterval(() => setSeconds(Math.ceil((due - performance.now()) / 1000)), 250);
    return () => clearInterval(timer);
  }, [wait_ms]);
  return (
    <>
      {rich("Trying the model again{{seconds}} (attempt {{attempt}} of {{max_attempts}}).", {
        seconds: seconds > 0 && (
          // A screen reader is not to read out every second.
          <span aria-live="off" className="tabular-nums">
            {t(" in {{seconds}} s", { seconds })}
          </span>
        ),
        attempt: attempt + 1,
        max_attempts,
      })}{" "}
      <Sentence text={reason} />
    </>
  );
}

export function FallbackNotice({ fallback: { from, to, reason } }: { fallback: Custom<"llm_fallback"> }) {
  const models = useModels().data ?? [];
  return (
    <Notice>
      {t("{{to}} took over from {{from}}.", {
        to: displayName(models, to),
        from: displayName(models, from),
      })}{" "}
      <span className="text-soft">
        <Sentence text={reason} />
      </span>
    </Notice>
  );
}
