import { PanelLeft } from "lucide-react";
import { createContext, use, useEffect, type ReactNode } from "react";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";

export const ToggleSidebar = createContext(() => {});

export function TopBar({ title, children }: { title?: string; children?: ReactNode }) {
  useEffect(() => {
    document.title = title ? `${title} · Brocket` : "Brocket";
  }, [title]);
  return (
    <header className="flex h-13 shrink-0 items-center gap-2 px-3">
      <IconButton label={t("Show or hide threads")} icon={PanelLeft} onClick={use(ToggleSidebar)} />
      <div className="min-w-0 flex-1">{title && <h1 className="truncate text-sm font-medium">{title}</h1>}</div>
      {children}
    </header>
  );
}
