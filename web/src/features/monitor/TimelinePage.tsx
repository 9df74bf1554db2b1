import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import clsx from "clsx";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Page } from "@/app/Page";
import { fetchRuns, inputOf } from "@/features/conversation/requests";
import { textOf } from "@/features/conversation/reducer";
import { useThread } from "@/features/threads/threads";
import { costOf, duration, figure } from "@/features/usage/figures";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { moment } from "@/ui/dates";
import { Fold } from "@/ui/Fold";
import { Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Select } from "@/ui/Select";
import { between } from "./activity";
import { ModelRequest } from "./ModelRequest";

const route = getRouteApi("/threads/$threadId/timeline");

const KINDS: Record<Schemas["TimelineKind"], [name: string, color: string]> = {
  start: [t("Waiting to start"), "bg-soft"],
  model: [t("Model"), "bg-accent"],
  aside: [t("Side call to a model"), "bg-accent/50"],
  tool: [t("Tool"), "bg-sky"],
  task: [t("Task"), "bg-good"],
  pause: [t("Paused"), "bg-warn"],
};

function figuresOf(milliseconds: number, usage?: Schemas["TokenUsage"] | null) {
  const tokens =
    usage &&
    t("{{input}} tokens in, {{output}} out", {
      input: figure(usage.input_tokens),
      output: figure(usage.output_tokens),
    });
  return [duration(milliseconds), tokens, usage && costOf(usage.cost)].filter(Boolean).join(" · ");
}

export function TimelinePage() {
  const { threadId } = route.useParams();
  const navigate = route.useNavigate();
  const runs = useQuery({ queryKey: ["runs", threadId], queryFn: () => fetchRuns(threadId) });
  const runId = route.useSearch().run ?? runs.data?.[0]?.run_id;
  const options =
    runs.data?.map((run) => ({
      value: run.run_id,
      label: `${moment(run.created_at)}  ${textOf(inputOf(run)[0]?.content ?? "").slice(0, 80)}`,
    })) ?? [];
  return (
    <Page title={useThread(threadId)?.title ?? t("Timeline")}>
      <Section
        title={t("Timeline")}
        lead={t("Where a run's time, tokens and cost went, and what the model was sent at each step.")}
      >
        <Link to="/threads/$threadId" params={{ threadId }} className="link inline-block text-sm">
          {t("Open the thread")}
        </Link>
        <Answer to={runs}>
          {() =>
            runId ? (
              <>
                {options.length > 1 && (
                  <Select
                    label={t("Run of")}
                    value={runId}
                    options={options}
                    onChange={(run) => void navigate({ search: { run } })}
                  />
                )}
                <Steps path={{ thread_id: threadId, run_id: runId }} />
              </>
            ) : (
              <Notice>{t("Nothing has run yet.")}</Notice>
            )
          }
        </Answer>
      </Section>
    </Page>
  );
}

function Steps({ path }: { path: { thread_id: string; run_id: string } }) {
  const timeline = useQuery({
    queryKey: ["timeline", path],
    queryFn: () => unwrap(api.GET("/api/langgraph/threads/{thread_id}/runs/{run_id}/timeline", { params: { path } })),
    refetchInterval: ({ state }) =>
      state.data?.status === "running" || state.data?.status === "pending" ? 2000 : false,
  });
  return (
    <Answer to={timeline}>
      {({ steps, created_at, until, usage, error }) => {
        const whole = between(created_at, until);
        const share = (from: string, to: string) => `${(99 * between(from, to)) / (whole || 1)}%`;
        return (
          <>
            <p className="text-sm font-medium">{figuresOf(whole, usage)}</p>
            {error && <Notice tone="bad">{error.message}</Notice>}
            <ol aria-label={t("Steps")} className="divide-y rounded-xl border bg-card text-sm">
              {steps.map((step) => {
                const [kind, color] = KINDS[step.kind];
                const end = step.ended_at ?? until;
                return (
                  <li key={step.id} className="space-y-1.5 px-4 py-3">
                    <div className="flex flex-wrap items-baseline justify-between gap-x-3">
                      <span className="font-medium wrap-anywhere">
                        {[kind, step.name, step.failed && t("Failed")].filter(Boolean).join(" · ")}
                      </span>
                      <span className="text-xs text-soft tabular-nums">
                        {figuresOf(between(step.started_at, end), step.usage)}
                      </span>
                    </div>
                    <div className="h-1.5 overflow-hidden rounded-full bg-side">
                      <div
                        className={clsx("h-full min-w-1 rounded-full", step.failed ? "bg-bad" : color)}
                        style={{ marginLeft: share(created_at, step.started_at), width: share(step.started_at, end) }}
                      />
                    </div>
                    {step.summary && <p className="wrap-anywhere text-soft">{step.summary}</p>}
                    {step.kind === "model" && (
                      <Fold summary={t("The request")}>
                        <ModelRequest path={{ ...path, step_id: step.id }} />
                      </Fold>
                    )}
                    {step.child_thread_id && step.child_run_id && (
                      <Fold summary={t("Its steps")}>
                        <div className="space-y-2">
                          <Steps path={{ thread_id: step.child_thread_id, run_id: step.child_run_id }} />
                        </div>
                      </Fold>
                    )}
                  </li>
                );
              })}
            </ol>
          </>
        );
      }}
    </Answer>
  );
}
