import clsx from "clsx";
import { Check, ChevronDown, Gauge, Lightbulb, ListChecks, Network, Zap } from "lucide-react";
import { useStored } from "@/browser/stored";
import { useChosenModel, type Model } from "@/features/models/models";
import { t } from "@/i18n";
import { Popover } from "@/ui/Popover";
import { Segments } from "@/ui/Segments";
import { BudgetFields } from "./BudgetFields";
import { budgetFault, canThink, choices, hasBudget, modeFor, type Choices, type Mode } from "./mode";

const MODES = {
  flash: { icon: Zap, label: t("Flash"), note: t("Answers at once") },
  thinking: { icon: Lightbulb, label: t("Thinking"), note: t("Thinks before it acts") },
  pro: { icon: ListChecks, label: t("Pro"), note: t("Thinks, and keeps a plan") },
  ultra: { icon: Network, label: t("Ultra"), note: t("Thinks, plans, and hands work to sub-agents") },
};

const EFFORTS = [
  { value: "auto", label: t("Auto") },
  { value: "low", label: t("Low") },
  { value: "medium", label: t("Medium") },
  { value: "high", label: t("High") },
] as const;

const change = (changes: Partial<Choices>) => choices.set({ ...choices.get(), ...changes });

export function ModePicker() {
  const model = useChosenModel();
  const { mode: chosen, effort, budget } = useStored(choices);
  if (!model) return null;
  const mode = modeFor(chosen, model);
  const { icon: Icon, label } = MODES[mode];
  const button = (
    <button
      type="button"
      aria-label={hasBudget(budget) ? t("Mode: {{label}}, with a budget", { label }) : t("Mode: {{label}}", { label })}
      className="flex h-8 shrink-0 items-center gap-1 rounded-lg px-2 text-sm text-soft hover:bg-wash hover:text-ink @max-lg:group-data-crowded:hidden"
    >
      <Icon size={15} aria-hidden />
      <span className="@max-lg:group-has-data-agent:hidden">{label}</span>
      {hasBudget(budget) && (
        <Gauge size={15} className={budgetFault(budget) ? "text-bad" : "text-accent"} aria-hidden />
      )}
      <ChevronDown size={14} className="@max-lg:hidden" aria-hidden />
    </button>
  );
  return (
    <Popover label={t("Mode and budget")} button={button} align="start">
      <div role="radiogroup" aria-label={t("Mode")} className="p-1">
        {(Object.keys(MODES) as Mode[]).map((option) => (
          <Option key={option} mode={option} model={model} checked={option === mode} />
        ))}
      </div>
      {model.supports_reasoning_effort && mode !== "flash" && (
        <div className="flex items-center justify-between gap-2 py-2 pr-2 pl-3.5">
          <span className="text-soft">{t("Effort")}</span>
          <Segments label={t("Effort")} value={effort} options={EFFORTS} onChange={(effort) => change({ effort })} />
        </div>
      )}
      <BudgetFields model={model} draft={budget} onChange={(budget) => change({ budget })} />
    </Popover>
  );
}

function Option({ mode, model, checked }: { mode: Mode; model: Model; checked: boolean }) {
  const { icon: Icon, label, note } = MODES[mode];
  const unable = t("{{display_name}} is not set up to think", { display_name: model.display_name });
  const caveats = {
    flash: note,
    thinking: unable,
    pro: t("Keeps a plan. {{unable}}", { unable }),
    ultra: t("Plans, and hands work to sub-agents. {{unable}}", { unable }),
  };
  const caveat = canThink(model) ? undefined : caveats[mode];
  const disabled = modeFor(mode, model) !== mode;
  return (
    <label className="relative flex items-center gap-3 rounded-lg px-2.5 py-2 -outline-offset-2 outline-accent has-focus-visible:outline-2 has-enabled:hover:bg-wash">
      <input
        type="radio"
        name="mode"
        checked={checked}
        disabled={disabled}
        onChange={() => change({ mode })}
        className="absolute inset-0 size-full opacity-0 enabled:cursor-pointer"
      />
      <Icon
        size={16}
        className={clsx("pointer-events-none shrink-0 text-soft", disabled && "opacity-50")}
        aria-hidden
      />
      <span className="min-w-0 flex-1">
        <span className={clsx("block", disabled && "text-soft")}>{label}</span>
        <span className="block text-xs wrap-anywhere text-soft">{caveat ?? note}</span>
      </span>
      {checked && <Check size={15} className="shrink-0 text-accent" aria-hidden />}
    </label>
  );
}
