import { Link } from "@tanstack/react-router";
import clsx from "clsx";
import {
  Activity,
  CalendarClock,
  Command,
  Languages,
  LogOut,
  Moon,
  Settings2,
  SquarePen,
  Sun,
  SunMoon,
  Workflow,
} from "lucide-react";
import { useStored } from "@/browser/stored";
import { signOut } from "@/features/auth/account";
import { isAtWork, useActivity, waitsForPerson } from "@/features/monitor/activity";
import { ThreadList } from "@/features/threads/ThreadList";
import { t } from "@/i18n";
import { language, LANGUAGES, switchLanguage } from "@/i18n/language";
import { IconButton } from "@/ui/Button";
import { Choice } from "@/ui/Choice";
import { Confirm } from "@/ui/dialogs";
import { Mark } from "@/ui/Mark";
import { performerOf } from "./actions";
import { theme, THEMES } from "./theme";

const THEME_ICONS = { system: SunMoon, light: Sun, dark: Moon };
const ROW = "flex h-9 items-center gap-2 rounded-lg px-2.5 text-sm hover:bg-wash";

export function Sidebar({ onNavigate }: { onNavigate?: () => void }) {
  const current = useStored(theme);
  const open = useActivity().data?.runs.filter((run) => isAtWork(run) || waitsForPerson(run)) ?? [];
  return (
    <nav aria-label={t("Threads and settings")} className="flex h-full flex-col bg-side">
      <div className="flex h-13 shrink-0 items-center gap-2 px-4">
        <Mark className="size-7" />
        <span className="pt-1 font-serif text-[1.375rem] font-medium">Brocket</span>
        <IconButton
          label={t("Open the command palette")}
          icon={Command}
          className="-mr-2 ml-auto"
          onClick={() => {
            onNavigate?.();
            performerOf("palette")?.();
          }}
        />
      </div>
      <Link to="/" onClick={onNavigate} className={`${ROW} mx-2 shrink-0 font-medium`}>
        <SquarePen size={16} className="text-accent" aria-hidden />
        {t("New thread")}
      </Link>
      <Link to="/activity" onClick={onNavigate} className={`${ROW} mx-2 shrink-0 aria-[current=page]:bg-wash`}>
        <Activity size={16} className="text-soft" aria-hidden />
        {t("Activity")}
        {open.length > 0 && (
          <span
            className={clsx(
              "ml-auto rounded-full px-1.5 text-xs tabular-nums",
              open.some(waitsForPerson) ? "bg-accent text-on-accent" : "text-soft",
            )}
          >
            {open.length}
          </span>
        )}
      </Link>
      <Link to="/schedules" onClick={onNavigate} className={`${ROW} mx-2 shrink-0 aria-[current=page]:bg-wash`}>
        <CalendarClock size={16} className="text-soft" aria-hidden />
        {t("Schedules")}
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
        <Choice value={language} options={LANGUAGES} onChange={switchLanguage}>
          <IconButton label={t("Language")} icon={Languages} />
        </Choice>
        <Choice value={current} options={THEMES} onChange={theme.set}>
          <IconButton label={t("Theme")} icon={THEME_ICONS[current]} />
        </Choice>
        <Confirm
          title={t("Sign out?")}
          description={t(
            "To come back you need your password. Without one, use the admin token or the command “brocket link”.",
          )}
          verb={t("Sign out")}
          onConfirm={signOut}
        >
          <IconButton label={t("Sign out")} icon={LogOut} />
        </Confirm>
      </div>
    </nav>
  );
}
