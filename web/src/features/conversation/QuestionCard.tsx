import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { Check, MessageCircleQuestion } from "lucide-react";
import { t } from "@/i18n";
import { Failure } from "@/ui/Notice";
import type { Question } from "./questions";

export interface Answering {
  /** The message that came next. */
  answer?: string;
  /** Given while the question is open. */
  onAnswer?: (text: string) => Promise<unknown>;
}

export function QuestionCard({
  question: { question, context, options },
  answer,
  onAnswer,
}: Answering & { question: Question }) {
  const send = useMutation({ mutationFn: async (text: string) => onAnswer?.(text) });
  return (
    <section
      aria-label={t("Question")}
      className={clsx("my-2 space-y-3 rounded-2xl border p-4", onAnswer && "border-accent/50 bg-card")}
    >
      <div className="flex gap-2.5">
        <MessageCircleQuestion
          size={18}
          className={clsx("mt-0.5 shrink-0", onAnswer ? "text-accent" : "text-soft")}
          aria-hidden
        />
        <div className="min-w-0 space-y-1 wrap-anywhere whitespace-pre-wrap">
          <p className="font-medium">{question.trim()}</p>
          {context.trim() && <p className="text-sm text-soft">{context.trim()}</p>}
        </div>
      </div>
      {options.length > 0 && (
        <div className="flex flex-wrap gap-2 sm:pl-7">
          {options.map((option) => (
            <button
              key={option}
              type="button"
              disabled={!onAnswer || send.isPending}
              // The card stays open for a moment after the first click of two.
              onClick={(event) => event.detail < 2 && send.mutate(option)}
              className={clsx(
                "flex min-h-9 items-center gap-1.5 rounded-lg border px-3 py-1.5 text-left text-sm wrap-anywhere transition enabled:hover:border-accent/60 enabled:hover:bg-wash",
                option === answer ? "bg-wash" : "disabled:text-soft",
              )}
            >
              {option === answer && (
                <Check size={15} role="img" aria-label={t("Chosen:")} className="shrink-0 text-accent" />
              )}
              {option}
            </button>
          ))}
        </div>
      )}
      <Failure error={send.error} />
    </section>
  );
}
