import { t } from "@/i18n";

const PERIODS = [
  { label: t("Today"), daysBack: 0 },
  { label: t("Yesterday"), daysBack: 1 },
  { label: t("Past week"), daysBack: 7 },
  { label: t("Past month"), daysBack: 30 },
];

/** The heading under which a moment is listed, by the calendar days of the person's time zone. */
export function periodOf(moment: Date, now: Date): string {
  const start = (daysBack: number) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysBack);
  return PERIODS.find(({ daysBack }) => moment >= start(daysBack))?.label ?? t("Earlier");
}
