import { useMutation } from "@tanstack/react-query";
import { RotateCw, Trash2, Upload } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { useIsAdmin } from "@/features/auth/account";
import { Code } from "@/features/markdown/CodeBlock";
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
  ready: { label: "Ready", style: "text-good" },
  loading: { label: "Loading", style: "text-soft" },
  degraded: { label: "Degraded", style: "text-warn" },
  broken: { label: "Broken", style: "text-bad" },
};

const RUNTIMES = { python: "Python", node: "Node", exec: "Executable", wasm: "WebAssembly" };

export function ProgramSettings() {
  const admin = useIsAdmin();
  const { data, error, isPending, refetch } = usePrograms();
  const picker = useRef<HTMLInputElement>(null);
  const upload = useMutation({ mutationFn: uploadProgram });
  const installed = data?.find(({ name }) => name === upload.data?.name);
  return (
    <Section
      title="Program agents"
      lead="Programs that take JSON and files, and run in a sandbox with no model. Each is a tool for the lead agent and a step for workflows."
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
            Upload a program
          </Button>
          <span role="status" className="text-xs text-soft">
            {upload.isPending ? "Installing and checking it…" : "A zip of a folder with agent.yaml."}
          </span>
        </div>
      )}
      <Failure error={upload.error} />
      {installed && !installed.problem && <Notice tone="good">“{installed.name}” is installed.</Notice>}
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
    "Try it": manifest && <TryCall program={program} />,
    "Recent calls": <Calls name={name} />,
    Manifest: manifest && (
      <div className="overflow-hidden rounded-xl border">
        <Code
          code={JSON.stringify(manifest, (_, value: unknown) => value ?? undefined, 2)}
          language="json"
          className="max-h-72"
        />
      </div>
    ),
    "Hosts and secrets": grants && !builtin && <Grants program={name} grants={grants} />,
  };
  const facts = [
    manifest && `${RUNTIMES[manifest.runtime]} · version ${manifest.version}`,
    builtin && "built in",
    active_calls > 0 && `${count(active_calls, "call")} under way`,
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
            label="Load it again"
            icon={RotateCw}
            disabled={reload.isPending}
            onClick={() => reload.mutate()}
          />
        )}
        {admin && !builtin && (
          <Confirm
            title="Delete this program?"
            description={`“${name}” will be gone, with its folder and its secrets. Workflows that name it will fail.`}
            verb="Delete"
            onConfirm={() => deleteProgram(name)}
          >
            <IconButton label="Delete" icon={Trash2} className="-mr-2" />
          </Confirm>
        )}
      </div>
      {status === "degraded" && paused_until && (
        <Notice>
          It has failed repeatedly, and takes no calls until{" "}
          {new Date(paused_until).toLocaleTimeString("en", { timeStyle: "short" })}.
          {admin && " Loading it again ends the pause."}
        </Notice>
      )}
      {problem && (
        <Notice tone="bad">
          {manifest && <p>The latest edit did not load, so version {manifest.version} is still in use.</p>}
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
