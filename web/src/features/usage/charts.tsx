import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { count } from "@/ui/count";
import { CARD } from "@/ui/Row";
import { costOf, figure } from "./figures";

type Sum = Schemas["UsageSum"];

const tokensOf = (sum: Sum) => sum.input_tokens + sum.output_tokens;

export const sumInWords = (sum: Sum) =>
  [count(tokensOf(sum), "token"), count(sum.calls, "call"), costOf(sum.cost)].filter(Boolean).join(" · ");

export function DayChart({ days }: { days: Record<string, Sum> }) {
  const most = Math.max(...Object.values(days).map(tokensOf));
  return (
    <figure className={`${CARD} space-y-2`}>
      <figcaption className="flex justify-between text-sm">
        <span className="font-medium">{t("Tokens a day")}</span>
        <span className="text-soft">{t("Highest: {{amount}}", { amount: figure(most) })}</span>
      </figcaption>
      <div className="flex gap-0.5">
        {Object.entries(days).map(([day, sum], at) => (
          <div
            key={day}
            role="img"
            aria-label={`${day}: ${sumInWords(sum)}`}
            title={`${day}: ${sumInWords(sum)}`}
            className="min-w-0 flex-1"
          >
            <div className="flex h-32 items-end border-b hover:bg-wash">
              <div
                className="w-full rounded-t-sm bg-accent"
                style={{ height: `${(100 * tokensOf(sum)) / (most || 1)}%` }}
              />
            </div>
            <div className="flex h-5 items-end justify-center text-xs text-soft">{at % 7 === 0 && at + 1}</div>
          </div>
        ))}
      </div>
    </figure>
  );
}

export function ShareChart({ title, sums }: { title: string; sums: [string, Sum][] }) {
  const sorted = sums.toSorted(([, a], [, b]) => tokensOf(b) - tokensOf(a));
  if (!sorted[0]) return null;
  const most = tokensOf(sorted[0][1]) || 1;
  return (
    <figure className={`${CARD} space-y-3 text-sm`}>
      <figcaption className="font-medium">{title}</figcaption>
      {sorted.map(([name, sum]) => (
        <div key={name} className="space-y-1">
          <div className="flex flex-wrap items-baseline justify-between gap-x-3">
            <span className="wrap-anywhere">{name}</span>
            <span className="text-xs text-soft">{sumInWords(sum)}</span>
          </div>
          <div className="h-1.5 min-w-1 rounded-full bg-sky" style={{ width: `${(100 * tokensOf(sum)) / most}%` }} />
        </div>
      ))}
    </figure>
  );
}
