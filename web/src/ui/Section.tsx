import type { ReactNode } from "react";

export function Section({ title, lead, children }: { title: string; lead: string; children: ReactNode }) {
  return (
    <section aria-label={title} className="space-y-3">
      <h2 className="font-serif text-3xl">{title}</h2>
      <p className="pb-1 text-sm text-soft">{lead}</p>
      {children}
    </section>
  );
}

export const Heading = ({ children }: { children: ReactNode }) => (
  <h3 className="pt-5 font-serif text-xl">{children}</h3>
);
