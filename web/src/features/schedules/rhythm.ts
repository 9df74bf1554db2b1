// The usual schedules, as a person picks them and as cron writes them.
import { t } from "@/i18n";
import { locale } from "@/i18n/language";

export interface Rhythm {
  kind: "hourly" | "daily" | "weekdays" | "weekly" | "monthly" | "cron";
  /** As in `09:30`. */
  time: string;
  /** From 0 for Sunday. */
  weekday: string;
  date: string;
  cron: string;
}

/** 4 January 1970 was a Sunday. */
export const weekdayName = (weekday: string) =>
  new Date(1970, 0, 4 + Number(weekday)).toLocaleDateString(locale, { weekday: "long" });

export function toCron({ kind, time, weekday, date, cron }: Rhythm): string {
  const at = time.split(":").map(Number).reverse().join(" ");
  const forms = {
    hourly: "0 * * * *",
    daily: `${at} * * *`,
    weekdays: `${at} * * 1-5`,
    weekly: `${at} * * ${weekday}`,
    monthly: `${at} ${date} * *`,
    cron,
  };
  return forms[kind];
}

export function fromCron(cron: string): Rhythm {
  const usual: Rhythm = {
    kind: cron === "0 * * * *" ? "hourly" : "cron",
    time: "09:00",
    weekday: "1",
    date: "1",
    cron,
  };
  const [, minute, hour, date, weekday] = /^(\d\d?) (\d\d?) (\*|[1-9]|1\d|2[0-8]) \* (\*|[0-6]|1-5)$/.exec(cron) ?? [];
  if (!minute || !hour || !date || !weekday || (date !== "*" && weekday !== "*")) return usual;
  const timed = { ...usual, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
  if (date !== "*") return { ...timed, kind: "monthly", date };
  return weekday === "*"
    ? { ...timed, kind: "daily" }
    : weekday === "1-5"
      ? { ...timed, kind: "weekdays" }
      : { ...timed, kind: "weekly", weekday };
}

export function inWords(cron: string): string {
  const { kind, time, weekday, date } = fromCron(cron);
  return {
    hourly: t("Every hour"),
    daily: t("Every day at {{time}}", { time }),
    weekdays: t("Monday to Friday at {{time}}", { time }),
    weekly: t("Every {{weekday}} at {{time}}", { weekday: weekdayName(weekday), time }),
    monthly: t("Day {{date}} of each month at {{time}}", { date, time }),
    cron,
  }[kind];
}
