import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { useState, type ReactNode } from "react";
import { setText } from "@/features/composer/drafts";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { Failure } from "@/ui/Notice";
import { saveWorkflow, type WorkflowFile } from "./workflows";

interface Props {
  saved?: WorkflowFile;
  text: string;
  isValid: boolean;
  isEdited: boolean;
  draftKey: string;
  /** Further buttons. */
  children: ReactNode;
}

export function SaveForm({ saved, text, isValid, isEdited, draftKey, children }: Props) {
  const navigate = useNavigate();
  const [typed, setTyped] = useState(saved?.builtin ? `my-${saved.name}` : (saved?.name ?? ""));
  const name = typed.trim().toLowerCase().replace(/\s+/g, "-");
  const replaces = name === saved?.name;
  const save = useMutation({
    async mutationFn() {
      await saveWorkflow(name, text, replaces);
      // In place, the draft stays: it may have grown while this was on its way.
      if (replaces) return;
      await navigate({ to: "/workflows/$name", params: { name } });
      setText(draftKey, "");
    },
  });
  return (
    <form
      className="space-y-2"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      <div className="flex flex-wrap items-end gap-2">
        <Field
          label={t("Name")}
          placeholder="weekly-report"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Button type="submit" busy={save.isPending} disabled={!isValid || !name || (replaces && !isEdited)}>
          {saved && !replaces ? t("Save a copy") : t("Save")}
        </Button>
        {children}
        <span role="status" className="py-2 text-sm text-soft">
          {saved && !saved.builtin && !isEdited && t("Saved.")}
        </span>
      </div>
      <Failure error={save.error} />
    </form>
  );
}
