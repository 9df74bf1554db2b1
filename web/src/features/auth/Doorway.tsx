import type { ReactNode } from "react";
import { Mark } from "@/ui/Mark";

/** The frame of a page for someone who is not signed in. */
export const Doorway = ({ title, children }: { title: string; children: ReactNode }) => (
  <main className="mx-auto flex min-h-dvh max-w-sm flex-col justify-center gap-5 px-4 py-10">
    <Mark className="size-14" />
    <h1 className="font-serif text-4xl">{title}</h1>
    {children}
  </main>
);
