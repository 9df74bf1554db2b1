export type Language = "en" | "zh";

export const language: Language = typeof navigator !== "undefined" && navigator.language.startsWith("zh") ? "zh" : "en";
