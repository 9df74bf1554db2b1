import { ChevronLeft, ChevronRight } from "lucide-react";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import type { Fork } from "./session";

interface Props {
  place?: Fork;
  disabled: boolean;
  onShow: (checkpoint: string) => void;
}

export function BranchSwitcher({ place, disabled, onShow }: Props) {
  if (!place || place.branches.length < 2) return null;
  const step = (by: number) => {
    const target = place.branches[place.branch + by];
    return { disabled: disabled || !target, onClick: () => onShow(target!) };
  };
  return (
    <div role="group" aria-label={t("Versions")} className="flex items-center text-xs text-soft tabular-nums">
      <IconButton label={t("Previous version")} icon={ChevronLeft} {...step(-1)} />
      {place.branch + 1} / {place.branches.length}
      <IconButton label={t("Next version")} icon={ChevronRight} {...step(1)} />
    </div>
  );
}
