import { queryClient } from "@/api/client";
import type { Schemas } from "@/api/types";

export type Cron = Schemas["Cron"];

export const SCHEDULES = "schedules";

export const refreshSchedules = () => queryClient.invalidateQueries({ queryKey: [SCHEDULES] });

export const ofCron = ({ cron_id }: Cron) => ({ params: { path: { cron_id } } });

/** Its one message, unless a client has given it another kind of input. */
export function taskOf({ payload }: Cron): string | undefined {
  const { messages, ...rest } = (payload.input ?? {}) as { messages?: string | { content?: unknown }[] };
  const task = Array.isArray(messages) && messages.length === 1 ? messages[0]?.content : messages;
  return typeof task === "string" && Object.keys(rest).length === 0 ? task : undefined;
}

export const nameOf = (cron: Cron) =>
  typeof cron.metadata.name === "string" && cron.metadata.name
    ? cron.metadata.name
    : (taskOf(cron)?.slice(0, 80) ?? cron.payload.assistant_id);
