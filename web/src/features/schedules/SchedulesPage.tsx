import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Pause, Pencil, Play, Plus, Trash2, Zap } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Page } from "@/app/Page";
import { refreshThreads } from "@/features/threads/threads";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button, IconButton } from "@/ui/Button";
import { moment } from "@/ui/dates";
import { Confirm } from "@/ui/dialogs";
import { Fold } from "@/ui/Fold";
import { Failure } from "@/ui/Notice";
import { CARD } from "@/ui/Row";
import { Section } from "@/ui/Section";
import { inWords } from "./rhythm";
import { ScheduleForm } from "./ScheduleForm";
import { nameOf, ofCron, refreshSchedules, SCHEDULES, type Cron } from "./schedules";

const ONE = "/api/langgraph/runs/crons/{cron_id}";
const STATUSES: Record<Schemas["FiringStatus"], string> = {
  starting: t("Queued"),
  running: t("Running"),
  success: t("Finished"),
  asked: t("Waiting for you"),
  error: t("Failed"),
  cancelled: t("Cancelled"),
  skipped: t("Skipped"),
};

export function SchedulesPage() {
  const [adding, setAdding] = useState(false);
  const crons = useQuery({
    queryKey: [SCHEDULES],
    queryFn: () => unwrap(api.POST("/api/langgraph/runs/crons/search", { body: { limit: 100 } })),
    refetchInterval: 5000,
  });
  return (
    <Page title={t("Schedules")}>
      <Section
        title={t("Your schedules")}
        lead={t("Tasks that start by themselves, also while this page is closed. Each time gets a thread of its own.")}
      >
        {adding ? (
          <ScheduleForm onClose={() => setAdding(false)} />
        ) : (
          <Button tone="primary" icon={Plus} onClick={() => setAdding(true)}>
            {t("New schedule")}
          </Button>
        )}
        <Answer to={crons}>{(crons) => crons.map((cron) => <Schedule key={cron.cron_id} cron={cron} />)}</Answer>
      </Section>
    </Page>
  );
}

function Schedule({ cron }: { cron: Cron }) {
  const { enabled, next_run_date: next, last_firing: last } = cron;
  const [editing, setEditing] = useState(false);
  const act = useMutation({
    mutationFn: (call: () => Promise<unknown>) => call(),
    onSettled: () => Promise.all([refreshSchedules(), refreshThreads()]),
  });
  if (editing) return <ScheduleForm cron={cron} onClose={() => setEditing(false)} />;
  const zone = cron.timezone ?? "UTC";
  const coming = next ? t("Next: {{date}}", { date: moment(next, zone) }) : enabled ? t("Ended") : t("Paused");
  return (
    <div role="group" aria-label={nameOf(cron)} className={`${CARD} space-y-2`}>
      <div className="flex flex-wrap items-center gap-0.5">
        <div className="min-w-48 flex-1 space-y-0.5 wrap-anywhere">
          <div className="font-medium">{nameOf(cron)}</div>
          <div className="text-xs text-soft">{[inWords(cron.schedule), zone, coming].join(" · ")}</div>
        </div>
        <IconButton
          label={t("Run now")}
          icon={Zap}
          onClick={() => act.mutate(() => unwrap(api.POST(`${ONE}/firings`, ofCron(cron))))}
        />
        <IconButton
          label={enabled ? t("Pause") : t("Resume")}
          icon={enabled ? Pause : Play}
          onClick={() => act.mutate(() => unwrap(api.PATCH(ONE, { ...ofCron(cron), body: { enabled: !enabled } })))}
        />
        <IconButton label={t("Change")} icon={Pencil} onClick={() => setEditing(true)} />
        <Confirm
          title={t("Delete this schedule?")}
          description={t("The threads that it has made stay.")}
          verb={t("Delete")}
          onConfirm={() => unwrap(api.DELETE(ONE, ofCron(cron))).then(refreshSchedules)}
        >
          <IconButton label={t("Delete")} icon={Trash2} />
        </Confirm>
      </div>
      <Failure error={act.error} />
      {last && (
        <div>
          <Result firing={last} zone={zone} />
          <Fold summary={t("Earlier results")}>
            <Earlier cron={cron} zone={zone} />
          </Fold>
        </div>
      )}
    </div>
  );
}

function Earlier({ cron, zone }: { cron: Cron; zone: string }) {
  const firings = useQuery({
    queryKey: [SCHEDULES, cron.cron_id, cron.last_firing?.run_id],
    queryFn: () =>
      unwrap(api.GET(`${ONE}/firings`, { params: { ...ofCron(cron).params, query: { offset: 1, limit: 50 } } })),
  });
  return (
    <Answer to={firings}>
      {(all) =>
        all.length === 0 ? (
          <p className="text-sm text-soft">{t("There are none.")}</p>
        ) : (
          all.map((firing) => <Result key={firing.run_id} firing={firing} zone={zone} />)
        )
      }
    </Answer>
  );
}

function Result({ firing, zone }: { firing: Schemas["Firing"]; zone: string }) {
  const { status, fired_at, missed, result, has_run, thread_id: threadId } = firing;
  const facts = [
    STATUSES[status],
    moment(fired_at, zone),
    missed > 0 && t("In place of {{missed}} more that were missed", { missed }),
  ];
  return (
    <div className="space-y-0.5 border-t py-2 text-sm">
      <div className="flex justify-between gap-3 text-xs">
        <span className={status === "error" ? "text-bad" : "text-soft"}>{facts.filter(Boolean).join(" · ")}</span>
        {has_run && (
          <Link to="/threads/$threadId" params={{ threadId }} className="link shrink-0">
            {t("Open the thread")}
          </Link>
        )}
      </div>
      {result && <p className="line-clamp-3 wrap-anywhere">{result}</p>}
    </div>
  );
}
