import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Mark } from "@/ui/Mark";

export function DeadEnd({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="m-auto flex max-w-md flex-col items-center gap-3 p-6 text-center">
      <Mark className="size-12 opacity-60 grayscale" />
      <h1 className="font-serif text-3xl">{title}</h1>
      <p className="wrap-anywhere text-soft">{children}</p>
      <Link to="/" className="link">
        {t("Start a new thread")}
      </Link>
    </div>
  );
}
