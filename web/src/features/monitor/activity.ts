import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { THREADS_KEY } from "@/features/threads/threads";
import { t } from "@/i18n";

export type Listed = Schemas["RunActivity"];

/** A person who waits less than this has hardly turned to something else. */
const LONG_MS = 10_000;

export const PHASES: Record<Listed["state"], string> = {
  queued: t("Queued"),
  running: t("Running"),
  stopping: t("Stopping"),
  approval: t("Needs your approval"),
  question: t("Has a question"),
  done: t("Finished"),
  failed: t("Failed"),
  cancelled: t("Cancelled"),
};

export const isAtWork = ({ state }: Listed) => ["queued", "running", "stopping"].includes(state);

export const waitsForPerson = ({ state }: Listed) => state === "approval" || state === "question";

export const between = (from: string, to: string) => Math.max(0, Date.parse(to) - Date.parse(from));

/** The runs that have come to be worth a notification since an earlier look. */
export function newsOf(before: Schemas["Activity"], now: Schemas["Activity"]): Listed[] {
  return now.runs.filter((run) => {
    const seen = before.runs.find(({ run_id }) => run_id === run.run_id);
    const isNew = seen ? isAtWork(seen) : Date.parse(run.updated_at) > Date.parse(before.now);
    const hasEnded = run.state === "done" || run.state === "failed";
    return (
      isNew &&
      (waitsForPerson(run) || (hasEnded && (run.scheduled || between(run.created_at, run.updated_at) >= LONG_MS)))
    );
  });
}

export const useActivity = () =>
  useQuery({
    queryKey: [...THREADS_KEY, "activity"],
    queryFn: () => unwrap(api.GET("/api/langgraph/activity")),
    refetchInterval: ({ state }) => (state.data?.runs.some(isAtWork) ? 3000 : 15_000),
    refetchIntervalInBackground: true,
  });
