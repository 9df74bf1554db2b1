import { useId } from "react";
import { t } from "@/i18n";
import { rich } from "@/i18n/rich";
import { count } from "@/ui/count";
import { Failure, Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import type { useVerdict } from "./workflows";

interface Props {
  text: string;
  onChange: (text: string) => void;
  checked: ReturnType<typeof useVerdict>;
}

export function Editor({ text, onChange, checked: { verdict, error, refetch } }: Props) {
  const id = useId();
  const lines = text.split("\n").length;
  return (
    <div className="space-y-2">
      <div className="flex items-baseline justify-between gap-3 text-sm">
        <label htmlFor={id} className="font-medium">
          {t("Definition")}
        </label>
        <span className="text-xs text-soft">
          {rich("YAML or JSON · {{link}}", {
            link: (
              <a href="/api/workflow-schema" target="_blank" className="link">
                {t("Schema")}
              </a>
            ),
          })}
        </span>
      </div>
      <div className="flex max-h-[58dvh] items-start overflow-y-auto rounded-lg border bg-card font-mono text-base leading-6 outline-accent focus-within:outline-2 sm:text-[0.8125rem]">
        <pre aria-hidden className="py-2 pr-2 pl-3 text-right text-soft select-none">
          {Array.from({ length: lines }, (_, at) => at + 1).join("\n")}
        </pre>
        <textarea
          id={id}
          aria-describedby={`${id}-verdict`}
          aria-invalid={verdict?.valid === false}
          className="min-w-0 flex-1 resize-none overflow-y-hidden p-2 outline-none"
          rows={Math.max(lines + 1, 12)}
          wrap="off"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
          value={text}
          onChange={(event) => onChange(event.target.value)}
        />
      </div>
      <div id={`${id}-verdict`}>
        <Failure error={error} retry={refetch} />
        {verdict?.outline && (
          <Notice tone="good">
            {t("Valid, with {{amount}}.", { amount: count(verdict.outline.steps.length, "step") })}
          </Notice>
        )}
        {verdict?.valid === false && (
          <Notice tone="bad">
            <ul className="space-y-1">
              {verdict.faults.map((fault) => (
                <li key={fault}>
                  <Sentence text={fault} />
                </li>
              ))}
            </ul>
          </Notice>
        )}
      </div>
    </div>
  );
}
