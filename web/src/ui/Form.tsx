import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Button } from "./Button";
import { Failure, Notice } from "./Notice";

interface Props {
  verb: string;
  /** Gets a way to read each field by its name. The fields are emptied only once it has succeeded. */
  onSubmit: (field: (name: string) => string) => Promise<unknown>;
  onCancel?: () => void;
  /** Said after a success. */
  done?: string;
  tone?: "primary" | "plain" | "danger";
  wide?: boolean;
  children: ReactNode;
}

export function Form({ verb, onSubmit, onCancel, done, tone = "primary", wide, children }: Props) {
  const submit = useMutation({
    async mutationFn(form: HTMLFormElement) {
      const fields = new FormData(form);
      await onSubmit((name) => (fields.get(name) as string | null) ?? "");
      form.reset();
    },
  });
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        submit.mutate(event.currentTarget);
      }}
    >
      {children}
      <Failure error={submit.error} />
      {done && submit.isSuccess && <Notice tone="good">{done}</Notice>}
      <div className="flex gap-2">
        <Button type="submit" tone={tone} className={wide ? "w-full" : undefined} busy={submit.isPending}>
          {verb}
        </Button>
        {onCancel && <Button onClick={onCancel}>{t("Cancel")}</Button>}
      </div>
    </form>
  );
}
