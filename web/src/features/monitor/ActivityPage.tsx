import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Bell, ChartGantt, Square } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { Page } from "@/app/Page";
import { refreshThreads } from "@/features/threads/threads";
import { duration } from "@/features/usage/figures";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button, ICON_BUTTON } from "@/ui/Button";
import { count } from "@/ui/count";
import { moment } from "@/ui/dates";
import { Failure, Notice } from "@/ui/Notice";
import { Heading, Section } from "@/ui/Section";
import { between, isAtWork, PHASES, useActivity, waitsForPerson, type Listed } from "./activity";

const GROUPS: [string, (run: Listed) => boolean][] = [
  [t("Waiting for you"), waitsForPerson],
  [t("At work"), isAtWork],
  [t("Ended lately"), (run) => !isAtWork(run) && !waitsForPerson(run)],
];

export function ActivityPage() {
  const activity = useActivity();
  const [permission, setPermission] = useState(window.isSecureContext && globalThis.Notification?.permission);
  return (
    <Page title={t("Activity")}>
      <Section title={t("Your runs")} lead={t("What is running, queued or waiting for you, in all your threads.")}>
        {permission === "default" && (
          <Button icon={Bell} onClick={() => void Notification.requestPermission().then(setPermission)}>
            {t("Notify me while I am in another window")}
          </Button>
        )}
        <Answer to={activity}>
          {({ runs, now, more }) => (
            <>
              {runs.length === 0 && <Notice>{t("Nothing has run yet.")}</Notice>}
              {GROUPS.filter(([, holds]) => runs.some(holds)).map(([heading, holds]) => (
                <div key={heading} className="space-y-3">
                  <Heading>{heading}</Heading>
                  <ul aria-label={heading} className="divide-y rounded-xl border bg-card">
                    {runs.filter(holds).map((run) => (
                      <RunRow key={run.run_id} run={run} now={now} />
                    ))}
                  </ul>
                </div>
              ))}
              {more && <Notice>{t("There are more than can be listed.")}</Notice>}
            </>
          )}
        </Answer>
      </Section>
    </Page>
  );
}

function RunRow({ run, now }: { run: Listed; now: string }) {
  const { thread_id, run_id, state } = run;
  const params = { threadId: thread_id };
  const cancel = useMutation({
    mutationFn: () =>
      unwrap(
        api.POST("/api/langgraph/threads/{thread_id}/runs/{run_id}/cancel", {
          params: { path: { thread_id, run_id } },
        }),
      ),
    onSettled: refreshThreads,
  });
  const facts = [
    PHASES[state],
    run.scheduled && t("Scheduled"),
    run.subagents > 0 && count(run.subagents, "sub-agent"),
    moment(run.created_at),
    duration(between(run.created_at, isAtWork(run) ? now : run.updated_at)),
  ];
  return (
    <li className="space-y-2 py-3 pr-2 pl-4">
      <div className="flex items-center gap-1">
        <div className="min-w-0 flex-1 space-y-0.5">
          <Link to="/threads/$threadId" params={params} className="block truncate text-sm font-medium hover:underline">
            {run.title || t("Untitled thread")}
          </Link>
          {run.detail && <p className="line-clamp-2 text-sm wrap-anywhere">{run.detail}</p>}
          <p className="text-xs text-soft">{facts.filter(Boolean).join(" · ")}</p>
        </div>
        {isAtWork(run) && (
          <Button icon={Square} busy={cancel.isPending || state === "stopping"} onClick={() => cancel.mutate()}>
            {t("Cancel")}
          </Button>
        )}
        <Link
          to="/threads/$threadId/timeline"
          params={params}
          search={{ run: run_id }}
          aria-label={t("Timeline")}
          title={t("Timeline")}
          className={ICON_BUTTON}
        >
          <ChartGantt size={16} aria-hidden />
        </Link>
      </div>
      <Failure error={cancel.error} />
    </li>
  );
}
