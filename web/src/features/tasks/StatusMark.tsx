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
import type { Status } from "./tasks";

export const STATUSES = {
  waiting: { icon: CircleDashed, label: "Waiting", style: "text-soft" },
  running: { icon: LoaderCircle, label: "Running", style: "animate-spin text-accent" },
  paused: { icon: ShieldQuestion, label: "Waiting for you", style: "text-warn" },
  completed: { icon: CircleCheck, label: "Done", style: "text-good" },
  failed: { icon: CircleX, label: "Failed", style: "text-bad" },
  timed_out: { icon: TimerOff, label: "Timed out", style: "text-bad" },
  cancelled: { icon: CircleStop, label: "Stopped", style: "text-warn" },
  skipped: { icon: CircleSlash, label: "Skipped", style: "text-soft" },
};

export function StatusMark({ status }: { status: Status }) {
  const { icon: Icon, label, style } = STATUSES[status];
  return <Icon size={15} role="img" aria-label={label} className={clsx("shrink-0", style)} />;
}
