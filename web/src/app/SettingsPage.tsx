import { Link, Navigate, useParams } from "@tanstack/react-router";
import type { ComponentType } from "react";
import { AgentSettings } from "@/features/agents/AgentSettings";
import { useIsAdmin } from "@/features/auth/account";
import { McpSettings } from "@/features/mcp/McpSettings";
import { ModelSettings } from "@/features/models/ModelSettings";
import { NetworkSettings } from "@/features/network/NetworkSettings";
import { PolicySettings } from "@/features/policy/PolicySettings";
import { ProgramSettings } from "@/features/programs/ProgramSettings";
import { SearchSettings } from "@/features/search/SearchSettings";
import { SkillSettings } from "@/features/skills/SkillSettings";
import { t } from "@/i18n";
import { Notice } from "@/ui/Notice";
import { TopBar } from "./TopBar";

const TABS: { id: string; label: string; users: "admins" | "all"; Content: ComponentType }[] = [
  { id: "models", label: t("Models"), users: "admins", Content: ModelSettings },
  { id: "skills", label: t("Skills"), users: "all", Content: SkillSettings },
  { id: "agents", label: t("Agents"), users: "all", Content: AgentSettings },
  { id: "programs", label: t("Programs"), users: "all", Content: ProgramSettings },
  { id: "mcp", label: "MCP", users: "admins", Content: McpSettings },
  { id: "search", label: t("Web search"), users: "admins", Content: SearchSettings },
  { id: "policy", label: t("Tool policy"), users: "admins", Content: PolicySettings },
  { id: "network", label: t("Network"), users: "admins", Content: NetworkSettings },
];

export function SettingsPage() {
  const { tab } = useParams({ strict: false });
  const admin = useIsAdmin();
  const usable = TABS.filter(({ users }) => admin || users === "all");
  const shown = usable.find(({ id }) => id === tab);
  if (!tab && usable[0]) return <Navigate to="/settings/$tab" params={{ tab: usable[0].id }} replace />;
  return (
    <>
      <TopBar title={t("Settings")} />
      <div className="relative overflow-y-auto">
        <div className="mx-auto max-w-2xl space-y-8 px-4 pt-1 pb-16">
          <nav aria-label={t("Sections")} className="flex flex-wrap gap-x-5 border-b text-sm">
            {usable.map(({ id, label }) => (
              <Link
                key={id}
                to="/settings/$tab"
                params={{ tab: id }}
                className="-mb-px border-b-2 border-transparent py-2.5 text-soft hover:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink"
              >
                {label}
              </Link>
            ))}
          </nav>
          {shown ? (
            <shown.Content />
          ) : (
            <Notice>
              {TABS.some(({ id }) => id === tab)
                ? t("Only an admin can change these settings.")
                : t("No such settings.")}
            </Notice>
          )}
        </div>
      </div>
    </>
  );
}
