import clsx from "clsx";
import { use, useMemo } from "react";
import type { Schemas } from "@/api/types";
import { formatSize, shortPath } from "@/features/files/names";
import { FileScope } from "@/features/files/scope";
import { t } from "@/i18n";
import { count } from "@/ui/count";
import { Fold } from "@/ui/Fold";
import { readDiff, type DiffLine } from "./diff";

const MAX_LINES = 1000;
const SIGNS = { added: "+", removed: "−", same: "" };

interface Props {
  file: Schemas["FileDiff"];
  turn: Schemas["TurnChange"];
  suggestOpen: boolean;
}

export function FileChange({ file, turn, suggestOpen }: Props) {
  const { open } = use(FileScope);
  const lines = useMemo(() => readDiff(file.diff ?? ""), [file.diff]);
  const total = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  const removed = file.kind === "removed";
  const summary = (
    <>
      <span className="truncate font-mono text-[0.8125rem] text-ink">{shortPath(file.path)}</span>
      <span className="shrink-0 text-xs">{file.kind}</span>
      {total("added") > 0 && <span className="text-xs text-good">+{total("added")}</span>}
      {total("removed") > 0 && <span className="text-xs text-bad">−{total("removed")}</span>}
    </>
  );
  return (
    <Fold summary={summary} suggestOpen={suggestOpen}>
      <div className="overflow-hidden rounded-xl border bg-card">
        {lines.length > 0 && (
          <div tabIndex={0} className="terminal max-h-96 border-b p-0! -outline-offset-2">
            <table className="w-full">
              <tbody>
                {lines.slice(0, MAX_LINES).map((line, at) => (
                  <Line key={at} line={line} />
                ))}
              </tbody>
            </table>
          </div>
        )}
        <p className="px-3 py-2 text-xs text-soft">
          {typeof file.diff !== "string" &&
            (removed
              ? t("A binary or large file. ")
              : t("A binary or large file of {{size}}. ", { size: formatSize(file.size) }))}
          {lines.length > MAX_LINES &&
            t("{{amount}} not shown. ", { amount: count(lines.length - MAX_LINES, "more line") })}
          <button
            type="button"
            className="link"
            onClick={() => open({ path: file.path, snapshot: removed ? turn.before : turn.after })}
          >
            {removed ? t("Open it as it was before") : t("Open it as this turn left it")}
          </button>
        </p>
      </div>
    </Fold>
  );
}

function Line({ line }: { line: DiffLine }) {
  if (line.kind === "gap" || line.kind === "note") {
    return (
      <tr className="bg-side text-xs text-soft">
        <td colSpan={4} className="px-3 py-0.5">
          {line.kind === "gap" ? "⋯" : line.text}
        </td>
      </tr>
    );
  }
  return (
    <tr className={clsx(line.kind === "added" && "bg-good/10", line.kind === "removed" && "bg-bad/10")}>
      <td className="pl-3 text-right text-soft select-none">{line.before}</td>
      <td className="pl-3 text-right text-soft select-none">{line.after}</td>
      <td className="px-2 select-none">{SIGNS[line.kind]}</td>
      <td className="w-full pr-3 whitespace-pre">{line.text}</td>
    </tr>
  );
}
