import clsx from "clsx";
import { use } from "react";
import type { Message } from "@/api/types";
import { textOf } from "@/features/conversation/reducer";
import { describe } from "@/features/steps/tools";
import { t } from "@/i18n";
import { Sentence } from "@/ui/Sentence";
import { Figures } from "./Figures";
import { TaskScope } from "./scope";
import { STATUSES, StatusMark } from "./StatusMark";
import { keyOf, lastTries, type Status, type Step } from "./tasks";

const BORDERS: Partial<Record<Status, string>> = {
  waiting: "border-dashed border-soft/40",
  skipped: "border-dashed border-soft/40",
  running: "border-accent/70",
  paused: "border-warn/70",
  failed: "border-bad/50",
  timed_out: "border-bad/50",
};

function activityIn(reply?: Message): string | undefined {
  if (reply?.type !== "ai") return undefined;
  const call = reply.tool_calls.at(-1);
  if (!call) return textOf(reply.content);
  const { label, subject = "" } = describe(call.name, call.args);
  return `${label} ${subject}`;
}

export function StepCard({ step: { id, after, tasks, shown } }: { step: Step }) {
  const scope = use(TaskScope);
  const { status, agent, description, tool_call_id: callId } = shown;
  const counted = lastTries(tasks);
  const done = counted.filter((task) => task.status === "completed").length;
  const news = status === "running" ? activityIn(scope.doing[keyOf(shown)]) : (shown.error ?? shown.result);
  const progress =
    counted.length > 1 && !shown.error && t("{{done}} of {{amount}} done", { done, amount: counted.length });
  const isShown = scope.shown?.callId === callId && scope.shown.step === id;
  return (
    <button
      type="button"
      aria-expanded={isShown}
      title={description || id}
      onClick={() => scope.open({ callId, step: id })}
      className={clsx(
        "flex size-full flex-col justify-center gap-0.5 rounded-xl border px-3 text-left text-xs text-soft transition *:max-w-full hover:bg-side",
        isShown ? "bg-side ring-2 ring-accent/30" : "bg-card",
        BORDERS[status],
      )}
    >
      <span className="flex items-center gap-1.5 text-sm font-medium text-ink">
        <StatusMark status={status} />
        <span className="truncate">{description || id}</span>
      </span>
      <span className="flex w-full justify-between gap-2 whitespace-nowrap">
        <span className="truncate">{agent}</span>
        <Figures tasks={tasks} brief />
      </span>
      <span className={clsx("truncate", (status === "failed" || status === "timed_out") && "text-bad")}>
        {status === "skipped" && news && t("Skipped: ")}
        <Sentence text={progress || news?.trim().slice(0, 200) || STATUSES[status].label} />
      </span>
      {after.length > 0 && <span className="sr-only">{t("After {{after}}", { after: after.join(", ") })}</span>}
    </button>
  );
}
