import type { ReactNode } from "react";

export const CARD = "rounded-xl border bg-card p-4";

export const Row = ({ name, facts, children }: { name: string; facts: unknown[]; children?: ReactNode }) => (
  <div role="group" aria-label={name} className="flex items-center gap-0.5 rounded-xl border bg-card py-3 pr-2 pl-4">
    <div className="min-w-0 flex-1 space-y-0.5 wrap-anywhere">
      <div className="font-medium">{name}</div>
      <div className="text-xs text-soft">{facts.filter(Boolean).join(" · ")}</div>
    </div>
    {children}
  </div>
);
