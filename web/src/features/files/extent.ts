import { t } from "@/i18n";
import { count } from "@/ui/count";

/** How much of a table is on show. */
export function extentOf(height: number, width: number, clipped: boolean): string {
  const size = { rows: count(height, "row"), columns: count(width, "column") };
  return clipped
    ? t("The first {{rows}} and {{columns}}. Download the file for the rest.", size)
    : t("{{rows}} and {{columns}}", size);
}
