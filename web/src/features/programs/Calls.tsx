import { CircleCheck, CircleX } from "lucide-react";
import type { Schemas } from "@/api/types";
import { formatSize } from "@/features/files/names";
import { Code } from "@/features/markdown/CodeBlock";
import { plainOutput } from "@/features/steps/terminal";
import { duration } from "@/features/usage/figures";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Fold } from "@/ui/Fold";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import { useCalls } from "./programs";

type Call = Schemas["CallRecord"];

export function figuresOf({ attempts, exit_code, signal, duration_ms, peak_memory_bytes }: Call): string {
  if (attempts === 0) return t("Not started");
  const figures = [
    typeof exit_code === "number"
      ? t("Exit {{exit_code}}", { exit_code })
      : signal && t("Signal {{signal}}", { signal }),
    duration(duration_ms),
    peak_memory_bytes > 0 && t("{{peak_memory_bytes}} at most", { peak_memory_bytes: formatSize(peak_memory_bytes) }),
    attempts > 1 && t("try {{attempts}}", { attempts }),
  ];
  return figures.filter(Boolean).join(" · ");
}

export function Calls({ name }: { name: string }) {
  const { data, error, refetch } = useCalls(name);
  if (!data) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  if (data.length === 0) return <p className="text-sm text-soft">{t("There are none since the server started.")}</p>;
  return (
    <ul aria-label={t("Recent calls")} className="max-h-96 overflow-y-auto border-l pl-3">
      {data.map((call) => (
        <li key={call.request_id}>
          <Fold summary={<Summary call={call} />}>
            <CallDetails call={call} />
          </Fold>
        </li>
      ))}
    </ul>
  );
}

function Summary({ call }: { call: Call }) {
  const Icon = call.error ? CircleX : CircleCheck;
  const when = new Date(call.started_at).toLocaleString(locale, { dateStyle: "medium", timeStyle: "medium" });
  return (
    <>
      <Icon
        size={15}
        role="img"
        aria-label={call.error ? t("Failed") : t("Done")}
        className={`shrink-0 ${call.error ? "text-bad" : "text-good"}`}
      />
      <span className="flex flex-wrap gap-x-3 py-1 text-xs tabular-nums">
        <span className="text-ink">{figuresOf(call)}</span> {when}
      </span>
    </>
  );
}

export function CallDetails({ call: { error, stderr, request_id, version } }: { call: Call }) {
  return (
    <div className="space-y-2">
      {error && (
        <Notice tone="bad">
          <Sentence text={error.message} />
        </Notice>
      )}
      {stderr && (
        <div role="group" aria-label={t("Its log")} className="overflow-hidden rounded-xl border bg-side">
          <Code code={plainOutput(stderr).trimEnd()} className="max-h-48 wrap-anywhere whitespace-pre-wrap" />
        </div>
      )}
      <p className="text-xs wrap-anywhere text-soft">
        {t("Request {{request_id}}", { request_id })}
        {version && t(", version {{version}}", { version })}
      </p>
    </div>
  );
}
