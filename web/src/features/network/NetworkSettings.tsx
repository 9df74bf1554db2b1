import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { rich } from "@/i18n/rich";
import { Button } from "@/ui/Button";
import { Lines } from "@/ui/Lines";
import { Failure, Loading } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { splitHosts, toDraft, type Draft } from "./policies";
import { PolicyFields } from "./PolicyFields";

type ServerDraft = Draft & { internal: string };

const KEY = ["server-network"];

export function NetworkSettings() {
  const network = useQuery({ queryKey: KEY, queryFn: () => unwrap(api.GET("/api/network")) });
  return (
    <Section
      title={t("Network")}
      lead={t("Choose what commands, web searches and fetches may reach. A thread can narrow this, never widen it.")}
    >
      <Failure error={network.error} retry={network.refetch} />
      {network.isPending && <Loading />}
      {network.data && <NetworkForm {...network.data} />}
    </Section>
  );
}

/** Null goes back to the configured policy. */
function store(draft: ServerDraft | null) {
  if (!draft) return unwrap(api.DELETE("/api/network"));
  const body = { mode: draft.mode, hosts: splitHosts(draft.hosts), internal_hosts: splitHosts(draft.internal) };
  return unwrap(api.PUT("/api/network", { body }));
}

function NetworkForm({ policy, saved, upstream }: Schemas["ServerNetwork"]) {
  const [edited, setEdited] = useState<ServerDraft>();
  const stored = { ...toDraft(policy), internal: policy.internal_hosts?.join("\n") ?? "" };
  const draft = edited ?? stored;
  const save = useMutation({
    mutationFn: store,
    onMutate: () => edited,
    onSuccess(network, _, sent) {
      queryClient.setQueryData(KEY, network);
      setEdited((latest) => (latest === sent ? undefined : latest));
    },
  });
  // A list that the form hides stays as it was saved.
  const shown = {
    mode: draft.mode,
    hosts: (draft.mode === "allowlist" ? draft : stored).hosts,
    internal: (draft.mode === "none" ? stored : draft).internal,
  };

  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(shown);
      }}
    >
      <PolicyFields widest={t("Public internet")} draft={draft} onChange={(next) => setEdited({ ...draft, ...next })} />
      {draft.mode !== "none" && (
        <Lines
          rows={3}
          label={t("Internal hosts")}
          hint={t(
            "Names, addresses or ranges that commands may reach though they are private. Every thread can use them.",
          )}
          placeholder={t("None yet. Such as 10.20.0.0/16")}
          value={draft.internal}
          onChange={(event) => setEdited({ ...draft, internal: event.target.value })}
        />
      )}
      {upstream && (
        <p className="text-sm text-soft">
          {rich("Outside hosts are reached through the proxy {{code}}.", { code: <code>{upstream}</code> })}
        </p>
      )}
      <Failure error={save.error} />
      <div className="flex flex-wrap items-center justify-end gap-3 border-t py-3">
        <span role="status" className="text-sm text-soft">
          {edited ? t("Not saved yet") : save.isSuccess && t("Saved. It applies at once.")}
        </span>
        {saved && (
          <Button disabled={save.isPending} onClick={() => save.mutate(null)}>
            {t("Use the server's default")}
          </Button>
        )}
        <Button type="submit" tone="primary" disabled={!edited} busy={save.isPending}>
          {t("Save network")}
        </Button>
      </div>
    </form>
  );
}
