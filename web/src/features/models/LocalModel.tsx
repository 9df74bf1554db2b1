import { useMutation } from "@tanstack/react-query";
import { Cpu, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { formatSize } from "@/features/files/names";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Button, IconButton, Spinner } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import { isWorking, LOCAL_NAME, removeLocal, startLocal, stopLocal, useLocalModel, type Local } from "./local";
import { LocalModelForm } from "./LocalModelForm";
import { testModel } from "./models";
import { TestOutcome } from "./TestOutcome";

const STATES: Record<Local["state"], string> = {
  absent: "",
  downloading: t("Downloading"),
  checking: t("Checking the download"),
  starting: t("Loading the model"),
  ready: t("Running"),
  restarting: t("Starting again"),
  stopped: t("Stopped"),
  failed: t("Failed"),
};

/** With `brief`, a button stands in for the form until it is asked for. */
export function LocalModel({ brief = false }: { brief?: boolean }) {
  const { data: local, error, refetch } = useLocalModel();
  const [changing, setChanging] = useState(false);
  if (!local) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  const close = () => setChanging(false);
  if (brief && !changing && local.state === "absent" && !local.unavailable) {
    return (
      <Button icon={Cpu} onClick={() => setChanging(true)}>
        {t("Run a model with no key")}
      </Button>
    );
  }
  const obstacle = local.unavailable ?? local.install;
  return (
    <div className="space-y-3">
      {obstacle && (
        <Notice>
          <Sentence text={obstacle} />
        </Notice>
      )}
      {local.state === "absent" ? (
        !local.unavailable && <LocalModelForm local={local} onClose={brief ? close : undefined} />
      ) : changing ? (
        <LocalModelForm local={local} onClose={close} />
      ) : (
        <Card local={local} onChange={() => setChanging(true)} />
      )}
      <Failure error={error} />
    </div>
  );
}

function Card({ local, onChange }: { local: Local; onChange: () => void }) {
  const { state, title, size, downloaded, context_window, fault, log } = local;
  const isOn = isWorking(local) || state === "ready";
  const isPartial = downloaded < size;
  const test = useMutation({ mutationFn: () => testModel(LOCAL_NAME) });
  const toggle = useMutation({ mutationFn: () => (isOn ? stopLocal() : startLocal({})), onMutate: () => test.reset() });
  const facts = [
    size > 0 &&
      (isPartial
        ? t("{{part}} of {{whole}}", { part: formatSize(downloaded), whole: formatSize(size) })
        : formatSize(size)),
    !isPartial && t("{{amount}} tokens", { amount: context_window?.toLocaleString(locale) }),
    local.source,
  ];
  const verb = isOn
    ? isPartial
      ? t("Pause")
      : t("Stop")
    : state === "failed"
      ? t("Try again")
      : isPartial
        ? t("Resume")
        : t("Start");
  return (
    <div role="group" aria-label={title ?? undefined} className="space-y-3 rounded-xl border bg-card px-4 py-3">
      <div className="flex flex-wrap items-center justify-end gap-1">
        <div className="min-w-0 flex-1 basis-56">
          <div className="truncate font-medium">{title}</div>
          <div role="status" className="flex items-center gap-1.5 text-sm">
            {isWorking(local) && <Spinner />}
            {STATES[state]}
          </div>
          <div className="text-xs wrap-anywhere text-soft">{facts.filter(Boolean).join(" · ")}</div>
        </div>
        <div className="flex items-center gap-1">
          {state === "ready" && (
            <Button tone="quiet" busy={test.isPending} onClick={() => test.mutate()}>
              {t("Test")}
            </Button>
          )}
          <Button tone={isOn ? "quiet" : "plain"} busy={toggle.isPending} onClick={() => toggle.mutate()}>
            {verb}
          </Button>
          <IconButton label={t("Change")} icon={Pencil} onClick={onChange} />
          <Confirm
            title={t("Remove this model?")}
            description={t(
              "“{{title}}” will stop, and what Brocket downloaded will be deleted. A file of your own stays.",
              { title },
            )}
            verb={t("Remove")}
            onConfirm={removeLocal}
          >
            <IconButton label={t("Remove")} icon={Trash2} />
          </Confirm>
        </div>
      </div>
      {isPartial && state !== "failed" && <Bar percent={Math.floor((100 * downloaded) / size)} />}
      {fault && (
        <Notice tone="bad">
          <Sentence text={fault} />
        </Notice>
      )}
      {log && (
        <pre
          aria-label={t("The end of its log")}
          role="log"
          className="terminal rounded-lg bg-side wrap-anywhere whitespace-pre-wrap"
        >
          {log}
        </pre>
      )}
      <TestOutcome result={test.data} />
      <Failure error={toggle.error ?? test.error} />
    </div>
  );
}

function Bar({ percent }: { percent: number }) {
  return (
    <div
      role="progressbar"
      aria-label={t("Download")}
      aria-valuenow={percent}
      className="h-1.5 overflow-hidden rounded-full bg-wash"
    >
      <div className="h-full bg-accent transition-[width]" style={{ width: `${percent}%` }} />
    </div>
  );
}
