import { useMutation } from "@tanstack/react-query";
import { useId, useState } from "react";
import type { Schemas } from "@/api/types";
import { useModels } from "@/features/models/models";
import { useSkills } from "@/features/skills/skills";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { GrowingText } from "@/ui/GrowingText";
import { Failure } from "@/ui/Notice";
import { Segments } from "@/ui/Segments";
import { Select } from "@/ui/Select";
import { changeAgent, createAgent, type Agent } from "./agents";

export const TOOL_GROUPS: Record<Schemas["ToolGroup"], string> = {
  bash: t("Run commands"),
  "file:read": t("Read files"),
  "file:write": t("Write files"),
  web: t("Use the web"),
  mcp: t("Use MCP tools"),
  agents: t("Delegate"),
};

interface Props {
  initial: Agent;
  exists: boolean;
  onClose: () => void;
}

export function AgentForm({ initial, exists, onClose }: Props) {
  const id = useId();
  const [agent, setAgent] = useState(initial);
  const change = (changes: Partial<Agent>) => setAgent({ ...agent, ...changes });
  const { name, description = "", soul = "", model = null, tool_groups = null, skills = null } = agent;
  const save = useMutation({
    mutationFn() {
      const fields = { description: description.trim(), soul, model, tool_groups, skills };
      return exists ? changeAgent(name, fields) : createAgent({ name: name.trim(), ...fields });
    },
    onSuccess: onClose,
  });
  const models = new Map([["", t("That of whoever starts it")]]);
  if (initial.model) models.set(initial.model, `${initial.model} (removed)`);
  useModels().data?.forEach((known) => models.set(known.name, known.display_name));
  const skillNames = new Set([...(useSkills().data ?? []).map((skill) => skill.name), ...(initial.skills ?? [])]);
  return (
    <form
      aria-label={exists ? t("Change {{name}}", { name }) : t("New agent")}
      className="space-y-4 rounded-xl border bg-side p-4"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      {exists ? (
        <h4 className="font-medium">{name}</h4>
      ) : (
        <Field
          label={t("Name")}
          hint={t("Lower case letters, digits and hyphens.")}
          required
          autoFocus
          value={name}
          onChange={(event) => change({ name: event.target.value })}
        />
      )}
      <Field
        label={t("Description")}
        hint={t("The lead agent reads this when it decides whom to ask.")}
        autoFocus={exists}
        spellCheck
        value={description}
        onChange={(event) => change({ description: event.target.value })}
      />
      <div className="space-y-1.5">
        <label htmlFor={id} className="block text-sm font-medium">
          {t("Instructions")}
        </label>
        <GrowingText
          id={id}
          className="field min-h-24"
          value={soul}
          onChange={(event) => change({ soul: event.target.value })}
        />
      </div>
      <Select
        label={t("Model")}
        value={model ?? ""}
        options={[...models].map(([value, label]) => ({ value, label }))}
        onChange={(picked) => change({ model: picked || null })}
      />
      <Subset
        label={t("Tools")}
        options={Object.entries(TOOL_GROUPS) as [Schemas["ToolGroup"], string][]}
        chosen={tool_groups}
        onChange={(tool_groups) => change({ tool_groups })}
      />
      <Subset
        label={t("Skills")}
        options={[...skillNames].map((skill) => [skill, skill])}
        chosen={skills}
        onChange={(skills) => change({ skills })}
      />
      <Failure error={save.error} />
      <div className="flex gap-2">
        <Button type="submit" tone="primary" busy={save.isPending}>
          {t("Save agent")}
        </Button>
        <Button tone="quiet" onClick={onClose}>
          {t("Cancel")}
        </Button>
      </div>
    </form>
  );
}

interface SubsetProps<T> {
  label: string;
  options: [value: T, label: string][];
  /** Null for all, those that come later too. */
  chosen: T[] | null;
  onChange: (chosen: T[] | null) => void;
}

const EXTENTS = [
  { value: "all", label: t("All") },
  { value: "some", label: t("Only these") },
] as const;

function Subset<T extends string>({ label, options, chosen, onChange }: SubsetProps<T>) {
  return (
    <div className="space-y-2">
      <div className="flex items-center justify-between gap-3">
        <span className="text-sm font-medium">{label}</span>
        <Segments
          label={label}
          value={chosen ? "some" : "all"}
          options={EXTENTS}
          onChange={(extent) => onChange(extent === "all" ? null : [])}
        />
      </div>
      {chosen && (
        <div className="grid max-h-56 gap-x-4 overflow-y-auto p-0.5 text-sm sm:grid-cols-2">
          {options.map(([value, name]) => (
            <label key={value} className="flex min-h-8 items-center gap-2 wrap-anywhere">
              <input
                type="checkbox"
                className="size-4 shrink-0 accent-accent"
                checked={chosen.includes(value)}
                onChange={({ target }) =>
                  onChange(target.checked ? [...chosen, value] : chosen.filter((other) => other !== value))
                }
              />
              {name}
            </label>
          ))}
        </div>
      )}
    </div>
  );
}
