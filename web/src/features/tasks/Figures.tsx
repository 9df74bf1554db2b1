import { useEffect, useState } from "react";
import { costOf, duration } from "@/features/usage/figures";
import { t } from "@/i18n";
import { count } from "@/ui/count";
import { spendingOf, timeOf, type Task } from "./tasks";

/** The time that tasks have taken, ticking while one runs. Unless `brief`, also their tokens and cost. */
export function Figures({ tasks, brief = false }: { tasks: Task[]; brief?: boolean }) {
  const running = tasks.some(({ status }) => status === "running");
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!running) return;
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [running]);
  const time = timeOf(tasks, now);
  const { tokens, cost, estimated } = spendingOf(tasks);
  const figures = [
    time !== undefined &&
      (running && time < 60_000 ? t("{{seconds}} s", { seconds: Math.floor(time / 1000) }) : duration(time)),
    ...(brief || tokens === 0 ? [] : [(estimated ? "≈ " : "") + count(tokens, "token"), costOf(cost)]),
  ];
  return <span className="tabular-nums">{figures.filter(Boolean).join(" · ")}</span>;
}
