// A model's settings while they are being typed, and what they become for the server.
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Preset = Schemas["ModelPreset"];
export type Settings = Schemas["SaveModel"];

export const LABELS = {
  context_window: t("Context window"),
  max_tokens: t("Longest reply"),
  temperature: t("Temperature"),
  timeout: t("Timeout"),
  max_retries: t("Retries"),
  max_concurrent: t("Requests at once"),
  input_per_million: t("Input price"),
  output_per_million: t("Output price"),
  input_cache_hit_per_million: t("Cached input price"),
  input_cache_write_per_million: t("Cache write price"),
  extra_body: t("Extra body"),
  when_thinking_enabled: t("Extra body while thinking"),
  when_thinking_disabled: t("Extra body while not thinking"),
};

export type TextKey =
  keyof typeof LABELS | "base_url" | "model" | "api_key" | "display_name" | "description" | "currency";

export type Ability = "supports_vision" | "supports_thinking" | "supports_reasoning_effort";

export type Draft = Record<TextKey, string> &
  Record<Ability, boolean> & {
    kind: Schemas["ModelKind"];
    api: Schemas["ModelApi"];
    /** A preset's id, or empty. */
    provider: string;
    fallbacks: string[];
  };

export const OTHER: Preset = {
  id: "",
  label: t("Other"),
  api: "chat",
  base_url: "",
  model: "",
  needs_key: false,
  help: t("Any endpoint that supports tools. Chat Completions is assumed: More settings has the other protocols."),
  supports_vision: false,
  supports_thinking: false,
  supports_reasoning_effort: false,
};

export function draftOf(settings: Settings): Draft {
  const text = (value: string | number | null | undefined) => String(value ?? "");
  const json = (value: object | null | undefined) => (value ? JSON.stringify(value, null, 2) : "");
  const { pricing } = settings;
  return {
    kind: settings.kind ?? "chat",
    api: settings.api ?? "chat",
    provider: text(settings.provider),
    base_url: text(settings.base_url),
    model: settings.model,
    api_key: "",
    display_name: text(settings.display_name),
    description: text(settings.description),
    context_window: text(settings.context_window),
    max_tokens: text(settings.max_tokens),
    temperature: text(settings.temperature),
    timeout: text(settings.timeout),
    max_retries: text(settings.max_retries),
    max_concurrent: text(settings.max_concurrent),
    supports_vision: !!settings.supports_vision,
    supports_thinking: !!settings.supports_thinking,
    supports_reasoning_effort: !!settings.supports_reasoning_effort,
    currency: text(pricing?.currency),
    input_per_million: text(pricing?.input_per_million),
    output_per_million: text(pricing?.output_per_million),
    input_cache_hit_per_million: text(pricing?.input_cache_hit_per_million),
    input_cache_write_per_million: text(pricing?.input_cache_write_per_million),
    extra_body: json(settings.extra_body),
    when_thinking_enabled: json(settings.when_thinking_enabled),
    when_thinking_disabled: json(settings.when_thinking_disabled),
    fallbacks: settings.fallbacks ?? [],
  };
}

/** What a preset says of a model, before the person has said anything. */
export function startingDraft(preset: Preset, typed: Partial<Draft>): Draft {
  const own = draftOf({ ...preset, provider: preset.id });
  const { base_url = own.base_url, model = own.model } = typed;
  // The form opens on OpenAI, so people type other servers over it, and few of those speak Responses.
  if (preset.id === "openai" && !base_url.includes("api.openai.com")) {
    return { ...draftOf({ model: own.model }), ...typed };
  }
  if (model.trim() === own.model) return { ...own, ...typed };
  // A provider refuses a request that asks for what the model lacks. A local server's window is the server's own.
  const context_window = preset.needs_key ? undefined : preset.context_window;
  return { ...draftOf({ model, base_url, api: preset.api, provider: preset.id, context_window }), ...typed };
}

/** Reads 32768, 32,768 and 32k alike. */
export function readCount(label: string, typed: string): number | undefined {
  const text = typed.trim().toLowerCase();
  if (!text) return undefined;
  if (/^(\d+|\d{1,3}([,._\s']\d{3})+)$/.test(text)) return Number(text.replace(/\D/g, ""));
  const [, amount, unit] = /^(\d+(?:\.\d{1,2})?)\s?([km])$/.exec(text) ?? [];
  if (!unit) throw new Error(t("{{label}} must be a whole number.", { label }));
  return Math.round(Number(amount) * (unit === "k" ? 1e3 : 1e6));
}

function readAmount(label: string, typed: string): number | undefined {
  // 0,5 can only be a half, but 1,500 is either of two numbers.
  const text = typed.trim().replace(/^(\d+),(\d{1,2})$|^(0),(\d+)$/, "$1$3.$2$4");
  if (!text) return undefined;
  if (!/^(\d+\.?\d*|\.\d+)(e-?\d{1,2})?$/.test(text))
    throw new Error(t("{{label}} must be a number, such as 1500 or 0.5.", { label }));
  return Number(text);
}

function readBody(label: string, typed: string): Settings["extra_body"] {
  if (!typed.trim()) return undefined;
  let body: unknown;
  try {
    body = JSON.parse(typed);
  } catch (error) {
    throw new Error(t("{{label}} is not valid JSON: {{message}}", { label, message: (error as Error).message }));
  }
  if (!body || typeof body !== "object" || Array.isArray(body)) {
    throw new Error(t('{{label}} must be a JSON object, such as {"top_p": 0.9}.', { label }));
  }
  return body as Settings["extra_body"];
}

/** Throws an error that names the field at fault. `keepsKey` says that an empty key stands for the saved one. */
export function settingsOf(draft: Draft, keepsKey: boolean): Settings {
  const count = (key: keyof typeof LABELS) => readCount(LABELS[key], draft[key]);
  const amount = (key: keyof typeof LABELS) => readAmount(LABELS[key], draft[key]);
  const body = (key: keyof typeof LABELS) => readBody(LABELS[key], draft[key]);
  const prices = {
    input_per_million: amount("input_per_million"),
    output_per_million: amount("output_per_million"),
    input_cache_hit_per_million: amount("input_cache_hit_per_million"),
    input_cache_write_per_million: amount("input_cache_write_per_million"),
  };
  const isPriced = Object.values(prices).some((price) => price !== undefined);
  const { kind, api, supports_vision, supports_thinking, supports_reasoning_effort } = draft;
  return {
    kind,
    api,
    provider: draft.provider || undefined,
    base_url: draft.base_url.trim(),
    model: draft.model.trim(),
    api_key: draft.api_key.trim() || (keepsKey ? undefined : ""),
    display_name: draft.display_name.trim() || undefined,
    description: draft.description.trim() || undefined,
    context_window: count("context_window"),
    max_tokens: count("max_tokens"),
    temperature: amount("temperature"),
    timeout: amount("timeout"),
    max_retries: count("max_retries"),
    max_concurrent: count("max_concurrent"),
    supports_vision,
    supports_thinking,
    supports_reasoning_effort,
    pricing: isPriced ? { ...prices, currency: draft.currency.trim().toUpperCase() || "USD" } : undefined,
    extra_body: body("extra_body"),
    when_thinking_enabled: body("when_thinking_enabled"),
    when_thinking_disabled: body("when_thinking_disabled"),
    fallbacks: kind === "chat" ? draft.fallbacks : [],
  };
}
