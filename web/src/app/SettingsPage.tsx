import { Link, Navigate, useParams } from "@tanstack/react-router";
import { createElement, type ComponentType } from "react";
import { AgentSettings } from "@/features/agents/AgentSettings";
import { useIsAdmin } from "@/features/auth/account";
import { McpSettings } from "@/features/mcp/McpSettings";
import { MemorySettings } from "@/features/memory/MemorySettings";
import { ModelSettings } from "@/features/models/ModelSettings";
import { NetworkSettings } from "@/features/network/NetworkSettings";
import { PolicySettings } from "@/features/policy/PolicySettings";
import { ProgramSettings } from "@/features/programs/ProgramSettings";
import { SearchSettings } from "@/features/search/SearchSettings";
import { SkillSettings } from "@/features/skills/SkillSettings";
import { UsageSettings } from "@/features/usage/UsageSettings";
import { AccountSettings } from "@/features/users/AccountSettings";
import { AuditLog } from "@/features/users/AuditLog";
import { UserSettings } from "@/features/users/UserSettings";
import { t } from "@/i18n";
import { Notice } from "@/ui/Notice";
import { TABS, tabsFor } from "./settingsTabs";
import { TopBar } from "./TopBar";

const CONTENTS: Record<(typeof TABS)[number]["id"], ComponentType> = {
  models: ModelSettings,
  skills: SkillSettings,
  agents: AgentSettings,
  memory: MemorySettings,
  programs: ProgramSettings,
  mcp: McpSettings,
  search: SearchSettings,
  policy: PolicySettings,
  network: NetworkSettings,
  users: UserSettings,
  usage: UsageSettings,
  audit: AuditLog,
  account: AccountSettings,
};

export function SettingsPage() {
  const { tab } = useParams({ strict: false });
  const usable = tabsFor(useIsAdmin());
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
            createElement(CONTENTS[shown.id])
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
