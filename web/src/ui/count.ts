import { t } from "@/i18n";
import { language, locale } from "@/i18n/language";

/** Chinese has no plural, so only the plural needs a translation. */
export const count = (amount: number, noun: string) =>
  t(`{{amount}} ${noun}${amount === 1 && language === "en" ? "" : "s"}`, { amount: amount.toLocaleString(locale) });
