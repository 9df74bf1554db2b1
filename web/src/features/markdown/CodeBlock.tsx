import clsx from "clsx";
import { lazy, type ReactNode } from "react";
import { t } from "@/i18n";
import { CopyButton } from "@/ui/CopyButton";
import { Fallback } from "@/ui/Fallback";

const Highlighted = lazy(() => import("./Highlighted"));

/** Beyond this many characters, colouring would hold up the page. */
const HIGHLIGHT_LIMIT = 60_000;
/** The same for code that is still being written, which is coloured again many times a second. */
const GROWING_LIMIT = 8000;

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

export function CodeFrame({ code, language, action, children }: Props & { action?: ReactNode; children: ReactNode }) {
  return (
    <div className="overflow-hidden rounded-xl border bg-card">
      <div className="flex items-center bg-side pr-1 pl-3 text-xs text-soft">
        <span className="flex-1 truncate">{language ?? "text"}</span>
        {action}
        <CopyButton text={code} label={t("Copy the code")} />
      </div>
      {children}
    </div>
  );
}

export function CodeBlock({ code, language, growing }: Props & { growing?: boolean }) {
  return (
    <CodeFrame code={code} language={language}>
      <Code code={code} language={growing && code.length > GROWING_LIMIT ? undefined : language} />
    </CodeFrame>
  );
}
