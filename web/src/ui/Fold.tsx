import clsx from "clsx";
import { ChevronRight } from "lucide-react";
import { useState, type ReactNode } from "react";

interface Props {
  summary: ReactNode;
  /** Whether it is open for as long as the person has not chosen. */
  suggestOpen?: boolean;
  className?: string;
  /** Mounted only while open. */
  children: ReactNode;
}

export function Fold({ summary, suggestOpen = false, className, children }: Props) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? suggestOpen;
  return (
    <div className={className}>
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setChosen(!open)}
        className="flex min-h-8 max-w-full items-center gap-2 rounded-md text-left text-sm text-soft hover:text-ink"
      >
        {summary}
        <ChevronRight size={14} className={clsx("shrink-0 transition-transform", open && "rotate-90")} aria-hidden />
      </button>
      {open && <div className="mt-1 mb-2">{children}</div>}
    </div>
  );
}
