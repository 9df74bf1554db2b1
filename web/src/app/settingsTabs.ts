import { t } from "@/i18n";

export const TABS = [
  { id: "models", label: t("Models"), users: "admins" },
  { id: "skills", label: t("Skills"), users: "all" },
  { id: "agents", label: t("Agents"), users: "all" },
  { id: "memory", label: t("Memory"), users: "all" },
  { id: "programs", label: t("Programs"), users: "all" },
  { id: "mcp", label: "MCP", users: "admins" },
  { id: "search", label: t("Web search"), users: "admins" },
  { id: "policy", label: t("Tool policy"), users: "admins" },
  { id: "network", label: t("Network"), users: "admins" },
  { id: "users", label: t("Users"), users: "admins" },
  { id: "usage", label: t("Usage"), users: "all" },
  { id: "audit", label: t("Audit log"), users: "admins" },
  { id: "account", label: t("Account"), users: "all" },
] as const;

export const tabsFor = (admin: boolean) => TABS.filter(({ users }) => admin || users === "all");
