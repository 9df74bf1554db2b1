import clsx from "clsx";
import {
  CircleCheck,
  CircleDashed,
  CircleSlash,
  CircleStop,
  CircleX,
  LoaderCircle,
  ShieldQuestion,
  TimerOff,
} from "lucide-react";
import { t } from "@/i18n";
import type { Status } from "./tasks";

export const STATUSES = {
  waiting: { icon: CircleDashed, label: t("Waiting"), style: "text-soft" },
  running: { icon: LoaderCircle, label: t("Running"), style: "animate-spin text-accent" },
  paused: { icon: ShieldQuestion, label: t("Waiting for you"), style: "text-warn" },
  completed: { icon: CircleCheck, label: t("Done"), style: "text-good" },
  failed: { icon: CircleX, label: t("Failed"), style: "text-bad" },
  timed_out: { icon: TimerOff, label: t("Timed out"), style: "text-bad" },
  cancelled: { icon: CircleStop, label: t("Stopped"), style: "text-warn" },
  skipped: { icon: CircleSlash, label: t("Skipped"), style: "text-soft" },
};

export function StatusMark({ status }: { status: Status }) {
  const { icon: Icon, label, style } = STATUSES[status];
  return <Icon size={15} role="img" aria-label={label} className={clsx("shrink-0", style)} />;
}
