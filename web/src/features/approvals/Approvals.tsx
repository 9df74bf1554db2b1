import { useMutation } from "@tanstack/react-query";
import { ShieldQuestion } from "lucide-react";
import { useState } from "react";
import type { Decision, Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Failure } from "@/ui/Notice";
import { ActionReview } from "./ActionReview";

interface Props {
  request: Schemas["ApprovalRequest"];
  onDecide: (decisions: Decision[]) => Promise<unknown>;
}

/** The answers go to the server together, as soon as every call has one. */
export function Approvals({ request, onDecide }: Props) {
  const actions = request.action_requests;
  const [decisions, setDecisions] = useState<(Decision | undefined)[]>(actions.map(() => undefined));
  const send = useMutation({ mutationFn: onDecide });

  function decide(at: number, decision: Decision | undefined) {
    const next = decisions.with(at, decision);
    setDecisions(next);
    if (next.every((answer) => answer !== undefined)) send.mutate(next);
    else send.reset();
  }

  return (
    <section aria-label={t("Approval")} className="space-y-4 rounded-2xl border border-warn/50 bg-warn/5 p-4">
      <h2 className="flex items-center gap-2 font-medium">
        <ShieldQuestion size={18} className="text-warn" aria-hidden />
        {actions.length === 1
          ? t("This step needs your approval")
          : t("{{amount}} steps need your approval", { amount: actions.length })}
      </h2>
      <fieldset disabled={send.isPending || send.isSuccess} className="min-w-0 space-y-5">
        {actions.map((action, at) => (
          <ActionReview
            key={action.tool_call_id}
            action={action}
            canEdit={request.review_configs.some(
              ({ action_name, allowed_decisions }) => action_name === action.name && allowed_decisions.includes("edit"),
            )}
            decision={decisions[at]}
            onDecide={(decision) => decide(at, decision)}
          />
        ))}
      </fieldset>
      <Failure error={send.error} retry={() => send.mutate(send.variables!)} />
    </section>
  );
}
