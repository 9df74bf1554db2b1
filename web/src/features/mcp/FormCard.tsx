import type { UseMutationResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Notice";

interface Props {
  label: string;
  save: UseMutationResult<unknown, Error, void>;
  onCancel: () => void;
  children: ReactNode;
}

export function FormCard({ label, save, onCancel, children }: Props) {
  return (
    <form
      aria-label={label}
      className="space-y-4 rounded-xl border bg-card p-4"
      onChange={() => save.isError && save.reset()}
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      {children}
      <Failure error={save.error} />
      <div className="flex gap-2">
        <Button type="submit" tone="primary" busy={save.isPending}>
          {t("Save")}
        </Button>
        <Button onClick={onCancel}>{t("Cancel")}</Button>
      </div>
    </form>
  );
}
