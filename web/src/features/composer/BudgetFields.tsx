import { Gauge } from "lucide-react";
import { useState } from "react";
import type { Model } from "@/features/models/models";
import { t } from "@/i18n";
import { Field } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { BUDGET_KINDS, budgetFault, hasBudget, type BudgetDraft } from "./mode";

interface Props {
  model: Model;
  draft: BudgetDraft;
  onChange: (draft: BudgetDraft) => void;
}

export function BudgetFields({ model, draft, onChange }: Props) {
  // Or the fold would close as the last field is emptied.
  const [wasSet] = useState(hasBudget(draft));
  // "0." is on the way to a good number, so a field is not faulted while it is being typed in.
  const [typing, setTyping] = useState<keyof BudgetDraft>();
  const fault = budgetFault(typing ? { ...draft, [typing]: "" } : draft);
  const unpriced = draft.cost?.trim() && !model.pricing;
  const cost = model.pricing ? t("Cost in {{currency}}", { currency: model.pricing.currency ?? "USD" }) : t("Cost");
  const labels = { tokens: t("Tokens"), cost, steps: t("Steps"), seconds: t("Seconds") };
  const summary = (
    <>
      <Gauge size={16} className="mr-1" aria-hidden />
      {t("Budget for each request")}
    </>
  );
  return (
    <Fold summary={summary} suggestOpen={wasSet} className="px-3.5 py-1.5">
      <div className="grid grid-cols-2 gap-3">
        {BUDGET_KINDS.map((kind) => (
          <Field
            key={kind}
            label={labels[kind]}
            inputMode="decimal"
            placeholder={t("Not set")}
            aria-invalid={fault?.kind === kind}
            value={draft[kind] ?? ""}
            onChange={({ target }) => {
              setTyping(kind);
              onChange({ ...draft, [kind]: target.value });
            }}
            onBlur={() => setTyping(undefined)}
          />
        ))}
      </div>
      {fault || unpriced ? (
        <p role="alert" className="mt-2 text-xs wrap-anywhere text-bad">
          {fault?.message ??
            t("{{display_name}} has no prices in its settings, so a budget of cost cannot be kept.", {
              display_name: model.display_name,
            })}
        </p>
      ) : (
        <p className="mt-2 text-xs text-soft">
          {t("When one of these is spent, the agent pauses and asks whether to go on.")}
        </p>
      )}
    </Fold>
  );
}
