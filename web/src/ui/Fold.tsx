import clsx from "clsx";
import { ChevronRight } from "lucide-react";
import { useLayoutEffect, useRef, useState, type ReactNode } from "react";

interface Props {
  summary: ReactNode;
  /** Whether it is open for as long as the person has not chosen. */
  suggestOpen?: boolean;
  /** Whether opening it scrolls it into view, for a fold that usually sits at the very end of the page. */
  reveal?: boolean;
  className?: string;
  /** Mounted only while open. */
  children: ReactNode;
}

export function Fold({ summary, suggestOpen = false, reveal = false, className, children }: Props) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? suggestOpen;
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (reveal && chosen) root.current!.scrollIntoView({ block: "nearest" });
  }, [reveal, chosen]);
  return (
    <div ref={root} className={className}>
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
