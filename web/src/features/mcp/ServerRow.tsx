import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { Pencil, RotateCw, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { count } from "@/ui/count";
import { Confirm } from "@/ui/dialogs";
import { Fold } from "@/ui/Fold";
import { Failure, Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import { ServerForm } from "./ServerForm";
import { reconnectServer, removeServer, switchServer, type Server } from "./servers";

const STATES = {
  connected: { label: t("Connected"), color: "text-good" },
  connecting: { label: t("Connecting…"), color: "text-warn" },
  failed: { label: t("Not connected"), color: "text-bad" },
  disabled: { label: t("Off"), color: "text-soft" },
};

export function ServerRow({ server }: { server: Server }) {
  const { name, config, status, in_file, saved } = server;
  const [editing, setEditing] = useState(false);
  const toggle = useMutation({ mutationFn: (enabled: boolean) => switchServer(name, enabled) });
  const reconnect = useMutation({ mutationFn: () => reconnectServer(name) });
  if (editing) return <ServerForm existing={server} onClose={() => setEditing(false)} />;
  const place = config.type === "stdio" ? [config.command, ...(config.args ?? [])].join(" ") : config.url;
  const source = in_file && (saved ? t("Changed from extensions_config.json") : t("Set in extensions_config.json"));
  const verb = in_file ? t("Reset") : t("Remove");
  return (
    <div role="group" aria-label={name} className="space-y-2 rounded-xl border bg-card px-4 py-3">
      <div className="flex items-center gap-1">
        <input
          type="checkbox"
          role="switch"
          aria-label={t("Enabled")}
          className="mr-2 size-4 shrink-0 accent-accent"
          checked={toggle.isPending ? toggle.variables : config.enabled}
          onChange={(event) => toggle.mutate(event.target.checked)}
        />
        <div className="flex min-w-0 flex-1 flex-wrap items-baseline gap-x-2.5">
          <span className="truncate font-medium">{name}</span>
          <span role="status" className={clsx("text-xs", STATES[status.state].color)}>
            {STATES[status.state].label}
          </span>
        </div>
        <IconButton
          label={t("Reconnect")}
          icon={RotateCw}
          disabled={!config.enabled || reconnect.isPending}
          onClick={() => reconnect.mutate()}
        />
        <IconButton label={t("Change")} icon={Pencil} onClick={() => setEditing(true)} />
        {saved && (
          <Confirm
            title={t("{{verb}} this server?", { verb })}
            description={
              in_file
                ? t("“{{name}}” will go back to its settings in extensions_config.json.", { name })
                : t("“{{name}}” will be disconnected, and its settings and secrets forgotten.", { name })
            }
            verb={verb}
            onConfirm={() => removeServer(name)}
          >
            <IconButton label={verb} icon={in_file ? Undo2 : Trash2} />
          </Confirm>
        )}
      </div>
      <div className="space-y-0.5 text-xs wrap-anywhere text-soft">
        <code className="line-clamp-3">{place}</code>
        <p>{[config.description, status.product, source].filter(Boolean).join(" · ")}</p>
      </div>
      {status.warnings.map((warning) => (
        <Notice key={warning}>{warning}</Notice>
      ))}
      {status.last_error && <LastError text={status.last_error} current={status.state === "failed"} />}
      <Failure error={toggle.error ?? reconnect.error} />
      {status.tools.length > 0 && <Tools tools={status.tools} />}
    </div>
  );
}

function LastError({ text, current }: { text: string; current: boolean }) {
  const [cause = "", ...printed] = text.split("\n");
  const notice = (
    <Notice tone={current ? "bad" : "info"}>
      <Sentence text={cause} />
      {printed.length > 0 && <pre className="mt-1 text-xs whitespace-pre-wrap">{printed.join("\n")}</pre>}
    </Notice>
  );
  return current ? notice : <Fold summary={t("Last error")}>{notice}</Fold>;
}

function Tools({ tools }: { tools: Server["status"]["tools"] }) {
  const faulty = tools.filter(({ error }) => error).length;
  return (
    <Fold summary={count(tools.length, "tool") + (faulty ? t(", {{faulty}} not offered", { faulty }) : "")}>
      <ul aria-label={t("Tools")} tabIndex={0} className="max-h-96 space-y-2.5 overflow-y-auto text-xs wrap-anywhere">
        {tools.map(({ name, alias, description, error }, at) => (
          <li key={at}>
            <span className="mr-2 text-sm font-medium">{name}</span>
            <code className="text-soft">{alias}</code>
            <p className="line-clamp-2 text-soft">{description}</p>
            {error && (
              <p className="text-bad">
                <Sentence text={error} />
              </p>
            )}
          </li>
        ))}
      </ul>
    </Fold>
  );
}
