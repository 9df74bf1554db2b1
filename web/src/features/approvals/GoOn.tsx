import { useMutation } from "@tanstack/react-query";
import { Gauge, Play, Repeat } from "lucide-react";
import type { Decision, Schemas } from "@/api/types";
import { Asker } from "@/features/tasks/Asker";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import type { Action } from "./decisions";

const QUESTIONS = new Map([
  ["budget_spent", { icon: Gauge, title: t("The budget is spent") }],
  ["loop_detected", { icon: Repeat, title: t("The agent is repeating itself") }],
]);

/** The request's question, if that is whether the run should go on, and not about a call. */
export function aboutTheRun({ action_requests: [action] }: Schemas["ApprovalRequest"]): Action | undefined {
  return action && action.tool_call_id === action.name && QUESTIONS.has(action.name) ? action : undefined;
}

export function GoOn({ action, onDecide }: { action: Action; onDecide: (decisions: Decision[]) => Promise<unknown> }) {
  const { icon: Icon, title } = QUESTIONS.get(action.name)!;
  const send = useMutation({ mutationFn: (type: "approve" | "reject") => onDecide([{ type }]) });
  return (
    <section aria-label={title} className="space-y-3 rounded-2xl border border-warn/50 bg-warn/5 p-4">
      <h2 className="flex items-center gap-2 font-medium">
        <Icon size={18} className="text-warn" aria-hidden />
        {title}
      </h2>
      <Asker taskId={action.task_id} />
      <p className="text-sm wrap-anywhere">{action.description}</p>
      <fieldset disabled={send.isPending || send.isSuccess} className="flex flex-wrap gap-2">
        <Button tone="primary" icon={Play} onClick={() => send.mutate("approve")}>
          {t("Go on")}
        </Button>
        <Button onClick={() => send.mutate("reject")}>{t("End here")}</Button>
      </fieldset>
      <Failure error={send.error} />
    </section>
  );
}
