import { Stored } from "@/browser/stored";

export type Language = "en" | "zh";

const preferred = typeof navigator !== "undefined" && navigator.language.startsWith("zh") ? "zh" : "en";
const chosen = new Stored<Language>("localStorage", "brocket.language", preferred);

export const language: Language = chosen.get() === "zh" ? "zh" : "en";

/** For `Intl` and the page's `lang`. */
export const locale = language === "zh" ? "zh-CN" : "en";

/** Each in its own words, for someone who cannot read the other. */
export const LANGUAGES: { value: Language; label: string }[] = [
  { value: "en", label: "English" },
  { value: "zh", label: "中文" },
];

export function switchLanguage(next: Language) {
  chosen.set(next);
  if (next !== language) location.reload();
}
