import { t } from "@/i18n";

/** The pages that the command palette offers, besides threads and settings. */
export const PAGES = [
  { to: "/activity", label: t("Activity") },
  { to: "/schedules", label: t("Schedules") },
  { to: "/workflows", label: t("Workflows") },
  { to: "/new-workflow", label: t("New workflow") },
] as const;
