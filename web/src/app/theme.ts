import { useMedia } from "@/browser/media";
import { Stored, useStored } from "@/browser/stored";
import { t } from "@/i18n";

export type Theme = "system" | "light" | "dark";

export const theme = new Stored<Theme>("localStorage", "brocket.theme", "system");

export const THEMES: { value: Theme; label: string }[] = [
  { value: "system", label: t("Match the system") },
  { value: "light", label: t("Light") },
  { value: "dark", label: t("Dark") },
];

export function useIsDark(): boolean {
  const chosen = useStored(theme);
  const systemIsDark = useMedia("(prefers-color-scheme: dark)");
  return chosen === "system" ? systemIsDark : chosen === "dark";
}

export function applyTheme() {
  const apply = () => void (document.documentElement.dataset.theme = theme.get());
  apply();
  theme.subscribe(apply);
}
