import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { t } from "@/i18n";
import { moment } from "@/ui/dates";
import { Field, TextField } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { CARD } from "@/ui/Row";
import { Select } from "@/ui/Select";
import { useSettled } from "@/ui/useSettled";
import { fromCron, toCron, weekdayName, type Rhythm } from "./rhythm";
import { ofCron, refreshSchedules, taskOf, type Cron } from "./schedules";

const KINDS: { value: Rhythm["kind"]; label: string }[] = [
  { value: "hourly", label: t("Every hour") },
  { value: "daily", label: t("Every day") },
  { value: "weekdays", label: t("Monday to Friday") },
  { value: "weekly", label: t("Every week") },
  { value: "monthly", label: t("Every month") },
  { value: "cron", label: t("By a cron expression") },
];
const WEEKDAYS = [..."1234560"].map((value) => ({ value, label: weekdayName(value) }));
const DATES = Array.from({ length: 28 }, (_, at) => ({ value: String(at + 1), label: String(at + 1) }));

export function ScheduleForm({ cron, onClose }: { cron?: Cron; onClose: () => void }) {
  const [rhythm, setRhythm] = useState(() => fromCron(cron?.schedule ?? "0 9 * * 1-5"));
  const [timezone, setTimezone] = useState(
    cron ? (cron.timezone ?? "UTC") : Intl.DateTimeFormat().resolvedOptions().timeZone,
  );
  const set = (change: Partial<Rhythm>) => setRhythm({ ...rhythm, cron: toCron(rhythm), ...change });
  const zones = [...new Set(["UTC", timezone, ...Intl.supportedValuesOf("timeZone")])].map((value) => ({
    value,
    label: value,
  }));
  const schedule = useSettled(toCron(rhythm));
  const next = useQuery({
    queryKey: ["next times", schedule, timezone],
    queryFn: () => unwrap(api.POST("/api/langgraph/runs/crons/preview", { body: { schedule, timezone } })),
    placeholderData: keepPreviousData,
  });
  const task = cron ? taskOf(cron) : "";

  async function save(field: (name: string) => string) {
    const input = task === undefined ? {} : { input: { messages: [{ role: "user", content: field("task") }] } };
    const body = { schedule: toCron(rhythm), timezone, metadata: { name: field("name").trim() }, ...input };
    if (cron) await unwrap(api.PATCH("/api/langgraph/runs/crons/{cron_id}", { ...ofCron(cron), body }));
    else
      await unwrap(
        api.POST("/api/langgraph/runs/crons", {
          body: { ...body, assistant_id: "lead_agent", on_run_completed: "keep" },
        }),
      );
    await refreshSchedules();
    onClose();
  }

  return (
    <div className={CARD}>
      <Form verb={t("Save the schedule")} onSubmit={save} onCancel={onClose}>
        <Field
          label={t("Name")}
          name="name"
          maxLength={100}
          autoFocus
          defaultValue={typeof cron?.metadata.name === "string" ? cron.metadata.name : ""}
        />
        {task !== undefined && <TextField label={t("Task")} name="task" defaultValue={task} required />}
        <div className="grid gap-3 sm:grid-cols-2">
          <Select label={t("Repeats")} value={rhythm.kind} options={KINDS} onChange={(kind) => set({ kind })} />
          {rhythm.kind === "weekly" && (
            <Select
              label={t("On")}
              value={rhythm.weekday}
              options={WEEKDAYS}
              onChange={(weekday) => set({ weekday })}
            />
          )}
          {rhythm.kind === "monthly" && (
            <Select label={t("On day")} value={rhythm.date} options={DATES} onChange={(date) => set({ date })} />
          )}
          {rhythm.kind === "cron" ? (
            <Field
              label={t("Minute, hour, day, month and weekday")}
              value={rhythm.cron}
              required
              onChange={({ target }) => set({ cron: target.value })}
            />
          ) : (
            rhythm.kind !== "hourly" && (
              <Field
                label={t("At")}
                type="time"
                value={rhythm.time}
                required
                onChange={({ target }) => set({ time: target.value })}
              />
            )
          )}
          <Select label={t("Time zone")} value={timezone} options={zones} onChange={setTimezone} />
        </div>
        <p role="status" className="text-xs text-soft">
          {next.error?.message ??
            (next.data &&
              t("Next: {{date}}", {
                date: next.data
                  .slice(0, 3)
                  .map((time) => moment(time, timezone))
                  .join(" · "),
              }))}
        </p>
      </Form>
    </div>
  );
}
