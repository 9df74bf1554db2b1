import { locale } from "@/i18n/language";

export const day = (time: string) => new Date(time).toLocaleDateString(locale, { dateStyle: "medium" });

export const moment = (time: string, timeZone?: string) =>
  new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short", timeZone });
