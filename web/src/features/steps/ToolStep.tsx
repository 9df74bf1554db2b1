import { CircleX } from "lucide-react";
import { memo } from "react";
import type { ToolMessage } from "@/api/types";
import { textOf, type OutputPiece } from "@/features/conversation/reducer";
import { TodoList } from "@/features/plan/TodoList";
import { todosIn } from "@/features/plan/todos";
import { hitsOf, pageOf } from "@/features/sources/results";
import { SearchHits } from "@/features/sources/SearchHits";
import { SourceLink } from "@/features/sources/SourceLink";
import { t } from "@/i18n";
import { Spinner } from "@/ui/Button";
import { count } from "@/ui/count";
import { Fold } from "@/ui/Fold";
import { useFollowEnd } from "@/ui/useFollowEnd";
import { CallInput } from "./CallInput";
import { Picture } from "./Picture";
import { plainOutput } from "./terminal";
import { describe, stringsOf, type Args } from "./tools";

interface Props {
  name: string;
  args: Args;
  result?: ToolMessage;
  /** What it has printed so far. */
  output?: OutputPiece[];
  /** Given while it waits for a sandbox: the other threads that are ahead of it. */
  ahead?: number;
  /** Whether a run is at work on this turn. */
  live: boolean;
  /** Whether some of its work is done although it has no result. */
  begun?: boolean;
}

export const ToolStep = memo(function ToolStep({ name, args, result, output, ahead, live, begun }: Props) {
  const { icon: Icon, label, subject } = describe(name, args, result?.artifact);
  const text = result ? textOf(result.content) : output?.map((piece) => piece.text).join("") || undefined;
  const succeeded = result?.status === "success";
  const todos = name === "write_todos" && succeeded ? todosIn(args.todos) : [];
  const shown = result?.artifact as { path?: unknown; pictures?: unknown } | null | undefined;
  const pictures = stringsOf(name === "view_image" && succeeded ? shown?.path : shown?.pictures);
  const [hits, page] = [hitsOf(result), pageOf(result)];
  const summary = (
    <>
      {!result && live ? <Spinner /> : <Icon size={15} className="shrink-0" aria-hidden />}
      <span className="truncate">
        {label} {subject && <code className="text-[0.8125rem]">{subject}</code>}
      </span>
      {result?.status === "error" && (
        <CircleX size={15} role="img" aria-label={t("Failed")} className="shrink-0 text-bad" />
      )}
      {!result && !live && <span className="shrink-0 text-xs text-warn">{begun ? t("Paused") : t("Not run")}</span>}
    </>
  );
  return (
    <>
      <Fold summary={summary} suggestOpen={live && !result && !!text}>
        {todos.length > 0 ? (
          <TodoList todos={todos} className="ml-2 max-h-64 border-l pl-4" />
        ) : (
          <div className="divide-y overflow-hidden rounded-xl border bg-card empty:hidden">
            <CallInput name={name} args={args} />
            {page && (
              <p className="px-3.5 py-2 text-sm">
                <SourceLink url={page.url} title={page.title} />
              </p>
            )}
            {hits.length > 0 && <SearchHits hits={hits} />}
            {hits.length === 0 && text !== undefined && <Output text={plainOutput(text).trimEnd()} follow={!result} />}
          </div>
        )}
      </Fold>
      {ahead !== undefined && (
        <p role="status" className="mb-1 ml-6 text-xs text-warn">
          {t("Waiting for a free sandbox: {{value}}", {
            value: ahead === 0 ? t("next in line") : t("{{amount}} ahead", { amount: count(ahead, "thread") }),
          })}
        </p>
      )}
      {result && pictures.map((path) => <Picture key={path} path={path} callId={result.tool_call_id} />)}
    </>
  );
});

function Output({ text, follow }: { text: string; follow: boolean }) {
  const { scroller } = useFollowEnd<HTMLDivElement>(follow);
  return (
    <div
      ref={scroller}
      role="group"
      aria-label={t("Output")}
      tabIndex={0}
      className="terminal max-h-64 bg-side -outline-offset-2"
    >
      <pre>{text || <span className="text-soft">{t("No output")}</span>}</pre>
    </div>
  );
}
