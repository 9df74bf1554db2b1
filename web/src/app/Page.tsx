import type { ReactNode } from "react";
import { TopBar } from "./TopBar";

/** A page that is one column. */
export function Page({ title, children }: { title?: string; children: ReactNode }) {
  return (
    <>
      <TopBar title={title} />
      <div className="relative overflow-y-auto">
        <div className="mx-auto max-w-2xl space-y-10 px-4 pt-4 pb-16">{children}</div>
      </div>
    </>
  );
}
