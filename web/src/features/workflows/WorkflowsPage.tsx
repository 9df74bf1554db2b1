import { Link } from "@tanstack/react-router";
import { ChevronRight, Plus } from "lucide-react";
import type { Schemas } from "@/api/types";
import { Page } from "@/app/Page";
import { t } from "@/i18n";
import { Failure, Loading } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { useWorkflows } from "./workflows";

export function WorkflowsPage() {
  const { data, error, refetch, isPending } = useWorkflows();
  return (
    <Page title={t("Workflows")}>
      <Section
        title={t("Your workflows")}
        lead={t("Steps that agents perform in the same way each time, with no lead agent.")}
      >
        <Failure error={error} retry={refetch} />
        {isPending && <Loading />}
        {data && data.workflows.length > 0 && <List workflows={data.workflows} />}
        <Link
          to="/new-workflow"
          className="inline-flex h-9 items-center gap-1.5 rounded-lg bg-accent px-3 text-sm font-medium text-on-accent hover:brightness-110"
        >
          <Plus size={15} aria-hidden />
          {t("New workflow")}
        </Link>
      </Section>
      {data && (
        <Section title={t("Templates")} lead={t("They need no model. Run one as it is, or change it and save a copy.")}>
          <List workflows={data.templates} />
        </Section>
      )}
    </Page>
  );
}

function List({ workflows }: { workflows: Schemas["WorkflowInfo"][] }) {
  return (
    <ul className="divide-y rounded-xl border bg-card">
      {workflows.map(({ name, description }) => (
        <li key={name} className="first:rounded-t-xl last:rounded-b-xl hover:bg-wash">
          <Link to="/workflows/$name" params={{ name }} className="flex items-center gap-3 rounded-xl px-4 py-3">
            <span className="min-w-0 flex-1">
              <span className="block truncate text-sm font-medium">{name}</span>
              <span className="line-clamp-2 text-sm wrap-anywhere text-soft">{description}</span>
            </span>
            <ChevronRight size={16} className="shrink-0 text-soft" aria-hidden />
          </Link>
        </li>
      ))}
    </ul>
  );
}
