import clsx from "clsx";
import { lazy } from "react";
import { t } from "@/i18n";
import { CopyButton } from "@/ui/CopyButton";
import { Fallback } from "@/ui/Fallback";

const Highlighted = lazy(() => import("./Highlighted"));

/** Beyond this many characters, colouring would hold up the page. */
const HIGHLIGHT_LIMIT = 60_000;

interface Props {
  code: string;
  language?: string;
}

export function Code({ code, language, className }: Props & { className?: string }) {
  return (
    <pre tabIndex={0} className={clsx("terminal -outline-offset-2", className)}>
      <code>
        {language && code.length <= HIGHLIGHT_LIMIT ? (
          <Fallback plain={code}>
            <Highlighted code={code} language={language} />
          </Fallback>
        ) : (
          code
        )}
      </code>
    </pre>
  );
}

export function CodeBlock({ code, language }: Props) {
  return (
    <div className="overflow-hidden rounded-xl border bg-card">
      <div className="flex items-center justify-between bg-side pr-1 pl-3 text-xs text-soft">
        <span className="truncate">{language ?? "text"}</span>
        <CopyButton text={code} label={t("Copy the code")} />
      </div>
      <Code code={code} language={language} />
    </div>
  );
}
