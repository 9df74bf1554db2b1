import { Stored } from "@/browser/stored";

export type Theme = "system" | "light" | "dark";

export const theme = new Stored<Theme>("localStorage", "brocket.theme", "system");

export function applyTheme() {
  const apply = () => void (document.documentElement.dataset.theme = theme.get());
  apply();
  theme.subscribe(apply);
}
