import { BookOpen } from "lucide-react";
import { t } from "@/i18n";

/** One line above the composer, while the agent follows any skill. */
export function ActiveSkills({ names = [] }: { names?: string[] }) {
  if (names.length === 0) return null;
  return (
    <p className="flex items-center gap-2 px-4 text-xs text-soft">
      <BookOpen size={14} className="shrink-0" aria-hidden />
      <span className="truncate">
        {names.length === 1 ? t("Active skill") : t("Active skills")}: {names.join(", ")}
      </span>
    </p>
  );
}
