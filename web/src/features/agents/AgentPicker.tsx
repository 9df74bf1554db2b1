import clsx from "clsx";
import { Bot } from "lucide-react";
import { preferredModel } from "@/features/models/models";
import { t } from "@/i18n";
import { Choice } from "@/ui/Choice";
import { useAgents } from "./agents";
import { chooseAgent, LEAD, useChosenAgent } from "./choice";

const THE_LEAD = { value: LEAD, label: t("Lead agent"), note: t("Does any kind of task, and can delegate") };

export function AgentPicker({ draftKey }: { draftKey: string }) {
  const { agents = [], builtin = [] } = useAgents().data ?? {};
  const chosen = useChosenAgent(draftKey);
  const others = [...agents, ...builtin].map(({ name, description }) => ({
    value: name,
    label: name,
    note: description,
  }));
  const label = t("Agent: {{value}}", { value: chosen === LEAD ? THE_LEAD.label : chosen });
  // Every run names the model that the picker shows, so an agent's own has to be picked with it.
  const pick = (name: string) => {
    const model = agents.find((agent) => agent.name === name)?.model;
    if (model) preferredModel.set(model);
    chooseAgent(draftKey, name);
  };
  return (
    <Choice value={chosen} options={[THE_LEAD, ...others]} onChange={pick}>
      <button
        type="button"
        aria-label={label}
        title={label}
        data-agent={chosen !== LEAD || undefined}
        className={clsx(
          "flex h-8 min-w-8 items-center gap-1 rounded-lg px-2 text-sm hover:bg-wash @max-lg:group-data-crowded:hidden",
          chosen === LEAD ? "text-soft hover:text-ink" : "text-accent",
        )}
      >
        <Bot size={16} className="shrink-0" aria-hidden />
        {chosen !== LEAD && <span className="truncate">{chosen}</span>}
      </button>
    </Choice>
  );
}
