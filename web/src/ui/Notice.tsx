import clsx from "clsx";
import { CircleAlert, CircleCheck, Info, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Button, Spinner } from "./Button";
import { Sentence } from "./Sentence";

const TONES = {
  bad: { Icon: CircleAlert, box: "border-bad/30 bg-bad/6", icon: "text-bad" },
  good: { Icon: CircleCheck, box: "border-good/30 bg-good/6", icon: "text-good" },
  info: { Icon: Info, box: "bg-side", icon: "text-soft" },
};

interface Props {
  tone?: keyof typeof TONES;
  action?: ReactNode;
  children: ReactNode;
}

export function Notice({ tone = "info", action, children }: Props) {
  const { Icon, box, icon } = TONES[tone];
  return (
    <div
      role={tone === "bad" ? "alert" : "status"}
      className={clsx("flex flex-wrap items-center gap-x-3 gap-y-2 rounded-xl border px-3.5 py-2.5 text-sm", box)}
    >
      <div className="flex min-w-0 flex-1 basis-48 gap-2.5">
        <Icon size={16} className={clsx("mt-0.5 shrink-0", icon)} aria-hidden />
        <div className="min-w-0 wrap-anywhere">{children}</div>
      </div>
      {action}
    </div>
  );
}

export function Failure({ error, retry }: { error: Error | null; retry?: () => unknown }) {
  if (!error) return null;
  const action = retry && (
    <Button icon={RotateCw} onClick={() => void retry()}>
      {t("Try again")}
    </Button>
  );
  return (
    <Notice tone="bad" action={action}>
      <Sentence text={error.message} />
    </Notice>
  );
}

export function Loading({ children = t("Loading…") }: { children?: ReactNode }) {
  return (
    <div role="status" className="flex items-center justify-center gap-2 p-6 text-sm text-soft">
      <Spinner />
      {children}
    </div>
  );
}
