import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Field } from "@/ui/Field";
import { Lines } from "@/ui/Lines";
import { Select } from "@/ui/Select";
import { LABELS, type Ability, type Draft, type Preset, type TextKey } from "./draft";
import { Fallbacks } from "./Fallbacks";
import type { Model } from "./models";

const KINDS = [
  { value: "chat", label: t("Chat") },
  { value: "embedding", label: t("Embeddings") },
] as const;

const PROTOCOLS = [
  { value: "chat", label: t("Chat Completions") },
  { value: "responses", label: t("OpenAI Responses") },
  { value: "anthropic", label: t("Anthropic Messages") },
] as const;

const ABILITIES: [Ability, string][] = [
  ["supports_vision", t("Sees images")],
  ["supports_thinking", t("Can think")],
  ["supports_reasoning_effort", t("Takes a reasoning effort")],
];

type Bound = { value: string; onChange: (event: { target: { value: string } }) => void };

interface Props {
  draft: Draft;
  change: (changes: Partial<Draft>) => void;
  bind: (key: TextKey) => Bound;
  /** To choose from, where the form does not open with that choice. */
  presets?: Preset[];
  /** The models that could stand in for this one. */
  others: Model[];
}

/** All that the common case does not need. */
export function ModelDetails({ draft, change, bind, presets, others }: Props) {
  const chats = draft.kind === "chat";
  const thinks = chats && draft.supports_thinking;
  const number = (key: keyof typeof LABELS, placeholder: string, hint?: string) => (
    <Field label={LABELS[key]} inputMode="decimal" placeholder={placeholder} hint={hint} {...bind(key)} />
  );
  const body = (key: keyof typeof LABELS) => (
    <div className="col-span-full">
      <Lines label={LABELS[key]} rows={2} placeholder="{}" {...bind(key)} />
    </div>
  );
  return (
    <div className="space-y-5 pt-2">
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label={t("Display name")} placeholder={t("Optional")} {...bind("display_name")} />
        <Field label={t("Description")} placeholder={t("Optional")} {...bind("description")} />
        <Select label={t("Used for")} value={draft.kind} options={KINDS} onChange={(kind) => change({ kind })} />
        {chats && (
          <Select label={t("Protocol")} value={draft.api} options={PROTOCOLS} onChange={(api) => change({ api })} />
        )}
        {presets && (
          <Select
            label={t("Provider")}
            value={draft.provider}
            options={presets.map(({ id, label }) => ({ value: id, label }))}
            onChange={(provider) => change({ provider })}
          />
        )}
      </div>
      {chats && (
        <Group title={t("Abilities")}>
          <div className="col-span-full flex flex-wrap gap-x-5 gap-y-2">
            {ABILITIES.map(([key, label]) => (
              <label key={key} className="flex items-center gap-2 text-sm">
                <input
                  type="checkbox"
                  className="size-4 accent-accent"
                  checked={draft[key]}
                  onChange={(event) => change({ [key]: event.target.checked })}
                />
                {label}
              </label>
            ))}
          </div>
          {number("context_window", "128000", t("Tokens"))}
          {number("max_tokens", t("Its own"), t("Tokens"))}
          {number("temperature", t("Its own"))}
        </Group>
      )}
      <Group title={t("Failures")}>
        {number("timeout", "300", t("Seconds of silence"))}
        {number("max_retries", "3")}
        {number("max_concurrent", t("No limit"))}
        {chats && <Fallbacks names={draft.fallbacks} others={others} onChange={(fallbacks) => change({ fallbacks })} />}
      </Group>
      <Group title={t("Prices for a million tokens")}>
        {number("input_per_million", "0")}
        {chats && number("output_per_million", "0")}
        <Field label={t("Currency")} placeholder="USD" {...bind("currency")} />
        {chats && number("input_cache_hit_per_million", t("As input"))}
        {chats && number("input_cache_write_per_million", t("As input"))}
      </Group>
      <Group title={t("JSON to merge into each request")}>
        {body("extra_body")}
        {(thinks || draft.when_thinking_enabled) && body("when_thinking_enabled")}
        {(thinks || draft.when_thinking_disabled) && body("when_thinking_disabled")}
      </Group>
    </div>
  );
}

function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div role="group" aria-label={title} className="grid grid-cols-2 gap-4 border-t pt-4 sm:grid-cols-3">
      <div className="col-span-full -mb-1 text-xs font-medium tracking-wide text-soft uppercase">{title}</div>
      {children}
    </div>
  );
}
