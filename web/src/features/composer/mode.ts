// How the next request is to be worked, and what it may spend. This browser remembers the choices.
import { Stored } from "@/browser/stored";
import type { Model } from "@/features/models/models";
import { t } from "@/i18n";

export type Mode = "flash" | "thinking" | "pro" | "ultra";
export type Effort = "auto" | "low" | "medium" | "high";

export const BUDGET_KINDS = ["tokens", "cost", "steps", "seconds"] as const;

/** As typed. */
export type BudgetDraft = Partial<Record<(typeof BUDGET_KINDS)[number], string>>;

export interface Choices {
  mode: Mode;
  effort: Effort;
  budget: BudgetDraft;
}

export const choices = new Stored<Choices>("localStorage", "brocket.mode", {
  mode: "thinking",
  effort: "auto",
  budget: {},
});

type Abilities = Pick<Model, "supports_thinking" | "supports_reasoning_effort">;

/** A model that takes an effort reasons, whether or not that can be switched off. */
export const canThink = (model?: Abilities) => !!model && (model.supports_thinking || model.supports_reasoning_effort);

/** The choice itself is kept, for when a model that thinks is picked again. */
export const modeFor = (mode: Mode, model?: Abilities): Mode =>
  mode === "thinking" && !canThink(model) ? "flash" : mode;

export const hasBudget = (draft: BudgetDraft) => BUDGET_KINDS.some((kind) => draft[kind]?.trim());

/** A comma is refused: it is a decimal point to some, and a thousand times more to others. */
const isLimit = (text: string) => /^(\d{1,15}|\d{0,15}\.\d{1,15})$/.test(text) && Number(text) > 0;

export function budgetFault(draft: BudgetDraft): { kind: keyof BudgetDraft; message: string } | undefined {
  const kind = BUDGET_KINDS.find((kind) => draft[kind]?.trim() && !isLimit(draft[kind].trim()));
  return (
    kind && { kind, message: t("The budget of {{kind}} must be a number above 0, with no commas or units.", { kind }) }
  );
}

/** The options of a run's `context`. Throws if the budget is mistyped, since to run without it could cost money. */
export function contextOf({ mode: chosen, effort, budget }: Choices, model?: Abilities) {
  const fault = budgetFault(budget);
  if (fault) throw new Error(fault.message);
  const mode = modeFor(chosen, model);
  const strives = mode !== "flash" && effort !== "auto" && model?.supports_reasoning_effort;
  return {
    thinking_enabled: mode !== "flash",
    is_plan_mode: mode === "pro" || mode === "ultra",
    subagent_enabled: mode === "ultra",
    reasoning_effort: strives ? effort : undefined,
    // Sent even when empty, or a regenerated reply would keep the budget that its turn had.
    budget: Object.fromEntries(
      BUDGET_KINDS.flatMap((kind) => (budget[kind]?.trim() ? [[kind, Number(budget[kind])]] : [])),
    ),
  };
}
