import { useNavigate } from "@tanstack/react-router";
import { Copy, MessageCircle, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { NEW_THREAD } from "@/features/composer/drafts";
import { displayName, useModels } from "@/features/models/models";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { count } from "@/ui/count";
import { Confirm } from "@/ui/dialogs";
import { Failure, Loading } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { AgentForm, TOOL_GROUPS } from "./AgentForm";
import { deleteAgent, useAgents, type Agent } from "./agents";
import { chooseAgent } from "./choice";

export function AgentSettings() {
  const { data, error, isPending, refetch } = useAgents();
  const [adding, setAdding] = useState(false);
  return (
    <Section
      title={t("Agents")}
      lead={t(
        "In Ultra mode the lead agent hands work to these, each with its own instructions and a fresh context. You can also talk to one directly.",
      )}
    >
      <Failure error={error} retry={refetch} />
      {isPending && <Loading />}
      {data?.agents.map((agent) => (
        <AgentRow key={agent.name} agent={agent} />
      ))}
      {adding ? (
        <AgentForm initial={{ name: "" }} exists={false} onClose={() => setAdding(false)} />
      ) : (
        <Button icon={Plus} onClick={() => setAdding(true)}>
          {t("Add an agent")}
        </Button>
      )}
      {data && <h3 className="pt-4 font-serif text-xl">{t("Built in")}</h3>}
      {data?.builtin.map((agent) => (
        <AgentRow key={agent.name} agent={agent} />
      ))}
    </Section>
  );
}

function AgentRow({ agent }: { agent: Agent }) {
  const { name, description, builtin, model, tool_groups, skills } = agent;
  const navigate = useNavigate();
  const models = useModels().data ?? [];
  const [editing, setEditing] = useState(false);
  if (editing) {
    const initial = builtin ? { ...agent, name: `my-${name}` } : agent;
    return <AgentForm initial={initial} exists={!builtin} onClose={() => setEditing(false)} />;
  }
  const facts = [
    tool_groups ? tool_groups.map((group) => TOOL_GROUPS[group]).join(" · ") || t("No tools") : t("All tools"),
    skills && (skills.length > 0 ? count(skills.length, "skill") : t("No skills")),
    model && displayName(models, model),
  ];
  return (
    <div role="group" aria-label={name} className="flex items-start gap-0.5 rounded-xl border bg-card py-3 pr-2 pl-4">
      <div className="min-w-0 flex-1 space-y-0.5 wrap-anywhere">
        <div className="font-medium">{name}</div>
        <div className="text-sm text-soft">{description}</div>
        <div className="text-xs text-soft">{facts.filter(Boolean).join(" · ")}</div>
      </div>
      <IconButton
        label={t("Talk to it")}
        icon={MessageCircle}
        onClick={() => {
          chooseAgent(NEW_THREAD, name);
          void navigate({ to: "/" });
        }}
      />
      <IconButton
        label={builtin ? t("Make your own from it") : t("Change")}
        icon={builtin ? Copy : Pencil}
        onClick={() => setEditing(true)}
      />
      {!builtin && (
        <Confirm
          title={t("Delete this agent?")}
          description={t(
            "“{{name}}” and its instructions will be gone. Threads that used it stay, and workflows that name it will fail.",
            { name },
          )}
          verb={t("Delete")}
          onConfirm={() => deleteAgent(name)}
        >
          <IconButton label={t("Delete")} icon={Trash2} />
        </Confirm>
      )}
    </div>
  );
}
