import { useMutation } from "@tanstack/react-query";
import { RotateCw, Trash2, Upload } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { useIsAdmin } from "@/features/auth/account";
import { Code } from "@/features/markdown/CodeBlock";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Button, IconButton } from "@/ui/Button";
import { count } from "@/ui/count";
import { Confirm } from "@/ui/dialogs";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Sentence } from "@/ui/Sentence";
import { Calls } from "./Calls";
import { Grants } from "./Grants";
import { deleteProgram, reloadProgram, uploadProgram, usePrograms, type Program } from "./programs";
import { TryCall } from "./TryCall";

const STATUSES = {
  ready: { label: t("Ready"), style: "text-good" },
  loading: { label: t("Loading"), style: "text-soft" },
  degraded: { label: t("Degraded"), style: "text-warn" },
  broken: { label: t("Broken"), style: "text-bad" },
};

const RUNTIMES = { python: "Python", node: "Node", exec: t("Executable"), wasm: "WebAssembly" };

export function ProgramSettings() {
  const admin = useIsAdmin();
  const { data, error, isPending, refetch } = usePrograms();
  const picker = useRef<HTMLInputElement>(null);
  const upload = useMutation({ mutationFn: uploadProgram });
  const installed = data?.find(({ name }) => name === upload.data?.name);
  return (
    <Section
      title={t("Program agents")}
      lead={t(
        "Programs that take JSON and files, and run in a sandbox with no model. Each is a tool for the lead agent and a step for workflows.",
      )}
    >
      {admin && (
        <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
          <input
            ref={picker}
            type="file"
            accept=".zip"
            hidden
            onChange={({ target }) => {
              if (target.files?.[0]) upload.mutate(target.files[0]);
              target.value = "";
            }}
          />
          <Button icon={Upload} busy={upload.isPending} onClick={() => picker.current?.click()}>
            {t("Upload a program")}
          </Button>
          <span role="status" className="text-xs text-soft">
            {upload.isPending ? t("Installing and checking it…") : t("A zip of a folder with agent.yaml.")}
          </span>
        </div>
      )}
      <Failure error={upload.error} />
      {installed && !installed.problem && (
        <Notice tone="good">{t("“{{name}}” is installed.", { name: installed.name })}</Notice>
      )}
      <Failure error={error} retry={refetch} />
      {isPending && <Loading />}
      {data
        ?.toSorted((one, other) => Number(one.builtin) - Number(other.builtin))
        .map((program) => (
          <ProgramRow key={program.name} program={program} admin={admin} />
        ))}
    </Section>
  );
}

function ProgramRow({ program, admin }: { program: Program; admin: boolean }) {
  const { name, builtin, status, manifest, problem, paused_until, active_calls, grants } = program;
  const reload = useMutation({ mutationFn: () => reloadProgram(name) });
  const [shown, setShown] = useState("");
  const parts: Record<string, ReactNode> = {
    [t("Try it")]: manifest && <TryCall program={program} />,
    [t("Recent calls")]: <Calls name={name} />,
    [t("Manifest")]: manifest && (
      <div className="overflow-hidden rounded-xl border">
        <Code
          code={JSON.stringify(manifest, (_, value: unknown) => value ?? undefined, 2)}
          language="json"
          className="max-h-72"
        />
      </div>
    ),
    [t("Hosts and secrets")]: grants && !builtin && <Grants program={name} grants={grants} />,
  };
  const facts = [
    manifest &&
      t("{{runtime}} · version {{version}}", { runtime: RUNTIMES[manifest.runtime], version: manifest.version }),
    builtin && t("built in"),
    active_calls > 0 && t("{{amount}} under way", { amount: count(active_calls, "call") }),
  ];
  return (
    <div role="group" aria-label={name} className="space-y-2 rounded-xl border bg-card px-4 py-3">
      <div className="flex items-start gap-0.5">
        <div className="min-w-0 flex-1 space-y-0.5 wrap-anywhere">
          <div className="font-medium">
            {name} <span className={`ml-1.5 text-xs ${STATUSES[status].style}`}>{STATUSES[status].label}</span>
          </div>
          <div className="text-sm text-soft">{manifest?.description}</div>
          <div className="text-xs text-soft">{facts.filter(Boolean).join(" · ")}</div>
        </div>
        {admin && (!builtin || status !== "ready") && (
          <IconButton
            label={t("Load it again")}
            icon={RotateCw}
            disabled={reload.isPending}
            onClick={() => reload.mutate()}
          />
        )}
        {admin && !builtin && (
          <Confirm
            title={t("Delete this program?")}
            description={t(
              "“{{name}}” will be gone, with its folder and its secrets. Workflows that name it will fail.",
              { name },
            )}
            verb={t("Delete")}
            onConfirm={() => deleteProgram(name)}
          >
            <IconButton label={t("Delete")} icon={Trash2} className="-mr-2" />
          </Confirm>
        )}
      </div>
      {status === "degraded" && paused_until && (
        <Notice>
          {t("It has failed repeatedly, and takes no calls until {{value}}.", {
            value: new Date(paused_until).toLocaleTimeString(locale, { timeStyle: "short" }),
          })}
          {admin && t(" Loading it again ends the pause.")}
        </Notice>
      )}
      {problem && (
        <Notice tone="bad">
          {manifest && (
            <p>
              {t("The latest edit did not load, so version {{version}} is still in use.", {
                version: manifest.version,
              })}
            </p>
          )}
          <p className="whitespace-pre-wrap">
            <Sentence text={problem} />
          </p>
        </Notice>
      )}
      <Failure error={reload.error} />
      <div className="-mb-1 -ml-2 flex flex-wrap">
        {Object.entries(parts).map(
          ([label, part]) =>
            part && (
              <Button
                key={label}
                tone="quiet"
                aria-expanded={label === shown}
                className="px-2! aria-expanded:bg-wash aria-expanded:text-ink"
                onClick={() => setShown(label === shown ? "" : label)}
              >
                {label}
              </Button>
            ),
        )}
      </div>
      {parts[shown] && <div className="pt-2">{parts[shown]}</div>}
    </div>
  );
}
