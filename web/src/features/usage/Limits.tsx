import { useMutation, useQuery } from "@tanstack/react-query";
import { Pencil, Undo2 } from "lucide-react";
import { useState } from "react";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { IconButton } from "@/ui/Button";
import { day } from "@/ui/dates";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Failure } from "@/ui/Notice";
import { CARD, Row } from "@/ui/Row";
import { figure } from "./figures";

type Limits = Schemas["UserLimits"];

export const USAGE = "usage";
const OF_USER = "/api/users/{user_id}/limits";

const LIMITS: { name: keyof Limits; label: string; least: number; unit: number; step?: "any" }[] = [
  { name: "monthly_tokens", label: t("Tokens a month"), least: 0, unit: 1 },
  { name: "monthly_cost", label: t("Cost a month"), least: 0, unit: 1, step: "any" },
  { name: "concurrent_runs", label: t("Runs at once"), least: 1, unit: 1 },
  { name: "requests_per_minute", label: t("Requests a minute"), least: 1, unit: 1 },
  { name: "storage_bytes", label: t("Storage in MiB"), least: 0, unit: 2 ** 20, step: "any" },
];

const refresh = () => queryClient.invalidateQueries({ queryKey: [USAGE] });

export function OwnLimits() {
  const standing = useQuery({ queryKey: [USAGE, "own limits"], queryFn: () => unwrap(api.GET("/api/usage/limits")) });
  return (
    <Answer to={standing}>
      {({ limits, tokens, cost, storage, renews_at }) => {
        const used: Limits = {
          monthly_tokens: tokens,
          monthly_cost: cost,
          storage_bytes: storage.files + storage.conversations + storage.documents + storage.items,
        };
        return (
          <>
            <dl className="divide-y rounded-xl border bg-card text-sm">
              {LIMITS.map(({ name, label, unit }) => (
                <div key={name} className="flex justify-between gap-3 px-4 py-2.5">
                  <dt>{label}</dt>
                  <dd className="text-soft tabular-nums">
                    {used[name] != null && `${figure(used[name] / unit)} / `}
                    {limits[name] == null ? t("No limit") : figure(limits[name] / unit)}
                  </dd>
                </div>
              ))}
            </dl>
            <p className="text-xs text-soft">{t("The month's budget renews on {{date}}.", { date: day(renews_at) })}</p>
          </>
        );
      }}
    </Answer>
  );
}

export function TeamLimits({ users }: { users: Schemas["UserUsage"][] }) {
  const defaults = useQuery({ queryKey: [USAGE, "defaults"], queryFn: () => unwrap(api.GET("/api/limits")) });
  return (
    <>
      <Answer to={defaults}>
        {(limits) => (
          <LimitsRow
            name={t("Everyone, by default")}
            limits={limits}
            onSave={(body) => unwrap(api.PUT("/api/limits", { body }))}
          />
        )}
      </Answer>
      {users.map(({ id, email, limits, own_limits }) => {
        const params = { path: { user_id: id } };
        return (
          <LimitsRow
            key={id}
            name={email}
            limits={limits}
            inherited={!own_limits}
            onSave={(body) => unwrap(api.PUT(OF_USER, { params, body }))}
            onReset={own_limits ? () => unwrap(api.DELETE(OF_USER, { params })) : undefined}
          />
        );
      })}
    </>
  );
}

interface Props {
  name: string;
  limits: Limits;
  inherited?: boolean;
  onSave: (limits: Limits) => Promise<unknown>;
  onReset?: () => Promise<unknown>;
}

function LimitsRow({ name, limits, inherited, onSave, onReset }: Props) {
  const [editing, setEditing] = useState(false);
  const reset = useMutation({ mutationFn: onReset, onSuccess: refresh });
  const set = LIMITS.flatMap(({ name, label, unit }) =>
    limits[name] == null ? [] : `${label}: ${figure(limits[name] / unit)}`,
  );
  async function save(field: (name: string) => string) {
    const read = (text: string, unit: number) =>
      text === "" ? null : unit === 1 ? Number(text) : Math.round(Number(text) * unit);
    await onSave(Object.fromEntries(LIMITS.map(({ name, unit }) => [name, read(field(name), unit)])));
    await refresh();
    setEditing(false);
  }
  return (
    <>
      <Row name={name} facts={inherited ? [t("The defaults")] : set.length > 0 ? set : [t("No limit")]}>
        {onReset && <IconButton label={t("Go back to the defaults")} icon={Undo2} onClick={() => reset.mutate()} />}
        <IconButton label={t("Change")} icon={Pencil} aria-expanded={editing} onClick={() => setEditing(!editing)} />
      </Row>
      <Failure error={reset.error} />
      {editing && (
        <div className={`${CARD} ml-4`}>
          <Form verb={t("Save the limits")} onSubmit={save} onCancel={() => setEditing(false)}>
            <div className="grid grid-cols-2 gap-3">
              {LIMITS.map(({ name, label, least, unit, step }) => (
                <Field
                  key={name}
                  name={name}
                  label={label}
                  type="number"
                  min={least}
                  step={step}
                  placeholder={t("No limit")}
                  defaultValue={limits[name] == null ? "" : limits[name] / unit}
                />
              ))}
            </div>
          </Form>
        </div>
      )}
    </>
  );
}
