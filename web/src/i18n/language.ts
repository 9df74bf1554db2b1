import { Stored } from "@/browser/stored";

export type Language = "en" | "zh";

const preferred = typeof navigator !== "undefined" && navigator.language.startsWith("zh") ? "zh" : "en";
const chosen = new Stored<Language>("localStorage", "brocket.language", preferred);

export const language: Language = chosen.get() === "zh" ? "zh" : "en";

/** For `Intl` and the page's `lang`. */
export const locale = language === "zh" ? "zh-CN" : "en";

export function switchLanguage(next: Language) {
  chosen.set(next);
  if (next !== language) location.reload();
}
