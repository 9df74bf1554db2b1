import { t } from "@/i18n";
import { locale } from "@/i18n/language";

export const figure = (amount: number) => amount.toLocaleString(locale);

/** One request often costs less than a cent, which must not read as nothing. */
function money(amount: number, currency: string) {
  const digits =
    amount > 0 && amount < 0.1
      ? { maximumSignificantDigits: 2 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return `${amount.toLocaleString(locale, digits)} ${currency}`;
}

export const costOf = (byCurrency: Record<string, number>) =>
  Object.entries(byCurrency)
    .map(([currency, amount]) => money(amount, currency))
    .join(" + ");

export function percent(part: number, whole: number) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return share > 0 && share < 1 ? "<1%" : `${Math.round(share)}%`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 999.5)
    return t("{{milliseconds}} ms", { milliseconds: milliseconds.toFixed(milliseconds < 10 ? 1 : 0) });
  if (seconds < 60) return t("{{seconds}} s", { seconds: (milliseconds / 1000).toFixed(1) });
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? t("{{minutes}} min {{seconds}} s", { minutes, seconds: seconds % 60 })
    : t("{{hours}} h {{minutes}} min", { hours: Math.floor(minutes / 60), minutes: minutes % 60 });
}
