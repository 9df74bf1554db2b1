import { Link } from "@tanstack/react-router";
import { LogOut, Moon, Settings2, SquarePen, Sun, SunMoon, Workflow } from "lucide-react";
import { useStored } from "@/browser/stored";
import { signOut } from "@/features/auth/account";
import { ThreadList } from "@/features/threads/ThreadList";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Choice } from "@/ui/Choice";
import { Confirm } from "@/ui/dialogs";
import { Mark } from "@/ui/Mark";
import { theme, type Theme } from "./theme";

const THEMES: { value: Theme; label: string }[] = [
  { value: "system", label: t("Match the system") },
  { value: "light", label: t("Light") },
  { value: "dark", label: t("Dark") },
];
const THEME_ICONS = { system: SunMoon, light: Sun, dark: Moon };
const ROW = "flex h-9 items-center gap-2 rounded-lg px-2.5 text-sm hover:bg-wash";

export function Sidebar({ onNavigate }: { onNavigate?: () => void }) {
  const current = useStored(theme);
  return (
    <nav aria-label={t("Threads and settings")} className="flex h-full flex-col bg-side">
      <div className="flex h-13 shrink-0 items-center gap-2 px-4">
        <Mark className="size-7" />
        <span className="pt-1 font-serif text-[1.375rem] font-medium">Brocket</span>
      </div>
      <Link to="/" onClick={onNavigate} className={`${ROW} mx-2 shrink-0 font-medium`}>
        <SquarePen size={16} className="text-accent" aria-hidden />
        {t("New thread")}
      </Link>
      <Link to="/workflows" onClick={onNavigate} className={`${ROW} mx-2 shrink-0 aria-[current=page]:bg-wash`}>
        <Workflow size={16} className="text-soft" aria-hidden />
        {t("Workflows")}
      </Link>
      <ThreadList onNavigate={onNavigate} />
      <div className="flex items-center gap-0.5 border-t p-2">
        <div className="flex-1">
          <Link to="/settings" onClick={onNavigate} className={`${ROW} text-soft aria-[current=page]:text-ink`}>
            <Settings2 size={16} aria-hidden />
            {t("Settings")}
          </Link>
        </div>
        <Choice value={current} options={THEMES} onChange={theme.set}>
          <IconButton label={t("Theme")} icon={THEME_ICONS[current]} />
        </Choice>
        <Confirm
          title={t("Sign out?")}
          description={t("To come back you need the admin token, or a fresh link from the command “brocket link”.")}
          verb={t("Sign out")}
          onConfirm={signOut}
        >
          <IconButton label={t("Sign out")} icon={LogOut} />
        </Confirm>
      </div>
    </nav>
  );
}
