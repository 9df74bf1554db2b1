import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Button } from "@/ui/Button";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { NetworkSheet } from "./NetworkSheet";
import { narrowThread, toDraft, useThreadNetwork, type Draft } from "./policies";
import { PolicyFields } from "./PolicyFields";

const WHILE_ACTIVE_MS = 3000;

/** `active` says that commands may be running, and so that refusals may come. */
export function ThreadNetwork({ threadId, active }: { threadId: string; active: boolean }) {
  const { data, error, refetch } = useThreadNetwork(threadId, active && WHILE_ACTIVE_MS);
  useEffect(() => void refetch({ cancelRefetch: false }), [active, refetch]);
  return (
    <NetworkSheet narrowed={!!data && data.thread.mode !== "public"} refusals={data?.refusals.length} onOpen={refetch}>
      <Failure error={error} retry={refetch} />
      {data ? <Details threadId={threadId} network={data} /> : !error && <Loading />}
    </NetworkSheet>
  );
}

function describe({ mode, hosts = [] }: Schemas["EgressPolicy"]): string {
  if (mode === "public") return t("the public internet");
  if (mode === "none") return t("no connections");
  return hosts.length > 0 ? t("only {{names}}", { names: hosts.join(", ") }) : t("no public hosts");
}

function Details({ threadId, network }: { threadId: string; network: Schemas["ThreadNetwork"] }) {
  const [edited, setEdited] = useState<Draft>();
  const save = useMutation({
    mutationFn: (draft: Draft) => narrowThread(threadId, draft),
    onSuccess: (_, sent) => setEdited((latest) => (latest === sent ? undefined : latest)),
  });
  return (
    <>
      <p className="text-sm wrap-anywhere text-soft">
        {t(
          "The server allows {{server}}. Choose what commands, searches and fetches in this thread may reach within that.",
          { server: describe(network.server) },
        )}
      </p>
      <PolicyFields widest={t("Server's policy")} draft={edited ?? toDraft(network.thread)} onChange={setEdited} />
      {network.run && network.run.mode !== "public" && (
        <Notice>
          {t("The latest run allows {{run}}. That holds until another run uses the sandbox.", {
            run: describe(network.run),
          })}
        </Notice>
      )}
      <Failure error={save.error} />
      <div className="flex items-center justify-end gap-3">
        <span role="status" className="text-sm text-soft">
          {edited ? t("Not saved yet") : save.isSuccess && t("Saved. It applies at once.")}
        </span>
        <Button tone="primary" disabled={!edited} busy={save.isPending} onClick={() => edited && save.mutate(edited)}>
          {t("Save")}
        </Button>
      </div>
      <h3 className="border-t pt-4 text-xs text-soft">{t("Refused connections")}</h3>
      {network.refusals.length === 0 && <p className="text-sm text-soft">{t("None so far.")}</p>}
      <ul className="space-y-3">
        {network.refusals.map(({ target, reason, count, last_at }) => (
          <li key={`${target} ${reason}`} className="text-sm">
            <div className="flex flex-wrap items-baseline justify-between gap-x-3">
              <code className="min-w-0 wrap-anywhere">{target}</code>
              <span className="text-xs text-soft">
                {count > 1 && t("{{times}} times, last ", { times: count })}
                {new Date(last_at).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" })}
              </span>
            </div>
            <p className="text-soft first-letter:uppercase">{reason}.</p>
          </li>
        ))}
      </ul>
    </>
  );
}
