import { CircleX } from "lucide-react";
import { memo } from "react";
import type { ToolMessage } from "@/api/types";
import { textOf, type OutputPiece } from "@/features/conversation/reducer";
import { Spinner } from "@/ui/Button";
import { Fold } from "@/ui/Fold";
import { useFollowEnd } from "@/ui/useFollowEnd";
import { CallInput } from "./CallInput";
import { plainOutput } from "./terminal";
import { describe, type Args } from "./tools";

interface Props {
  name: string;
  args: Args;
  result?: ToolMessage;
  /** What it has printed so far. */
  output?: OutputPiece[];
  /** Whether a run is at work on this turn. */
  live: boolean;
}

export const ToolStep = memo(function ToolStep({ name, args, result, output, live }: Props) {
  const { icon: Icon, label, subject } = describe(name, args);
  const text = result ? textOf(result.content) : output?.map((piece) => piece.text).join("");
  const summary = (
    <>
      {!result && live ? <Spinner /> : <Icon size={15} className="shrink-0" aria-hidden />}
      <span className="truncate">
        {label} {subject && <code className="text-[0.8125rem]">{subject}</code>}
      </span>
      {result?.status === "error" && <CircleX size={15} role="img" aria-label="Failed" className="shrink-0 text-bad" />}
      {!result && !live && <span className="shrink-0 text-xs text-warn">Not run</span>}
    </>
  );
  return (
    <Fold summary={summary} suggestOpen={live && !!output}>
      <div className="divide-y overflow-hidden rounded-xl border bg-card empty:hidden">
        <CallInput name={name} args={args} />
        {text !== undefined && <Output text={plainOutput(text).trimEnd()} follow={!result} />}
      </div>
    </Fold>
  );
});

function Output({ text, follow }: { text: string; follow: boolean }) {
  const { scroller } = useFollowEnd<HTMLDivElement>(follow);
  return (
    <div
      ref={scroller}
      role="group"
      aria-label="Output"
      tabIndex={0}
      className="terminal max-h-64 bg-side -outline-offset-2"
    >
      <pre>{text || <span className="text-soft">No output</span>}</pre>
    </div>
  );
}
