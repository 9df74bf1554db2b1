import clsx from "clsx";
import { Check, Pencil, X } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { Decision } from "@/api/types";
import { CallInput } from "@/features/steps/CallInput";
import { Asker } from "@/features/tasks/Asker";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { GrowingText } from "@/ui/GrowingText";
import { Failure } from "@/ui/Notice";
import { editable, edited, type Action } from "./decisions";

const OUTCOMES = {
  approve: t("Approved"),
  edit: t("Approved with your edit"),
  reject: t("Rejected"),
  respond: t("Answered"),
};

interface Props {
  action: Action;
  canEdit: boolean;
  decision?: Decision;
  onDecide: (decision: Decision | undefined) => void;
}

export function ActionReview({ action, canEdit, decision, onDecide }: Props) {
  const [form, setForm] = useState<"edit" | "reject">();
  const { label, text } = editable(action);
  const close = () => setForm(undefined);
  function decide(made: Decision) {
    close();
    onDecide(made);
  }

  return (
    <div role="group" aria-label={action.name} className="space-y-2.5">
      <Asker taskId={action.task_id} />
      {action.name === "workflow_step" ? (
        <p className="font-medium wrap-anywhere whitespace-pre-wrap">{action.description}</p>
      ) : (
        <p className="text-sm wrap-anywhere text-soft">
          <code className="text-ink">{action.name}</code>
          {typeof action.args.description === "string" && ` · ${action.args.description}`}
        </p>
      )}
      {form !== "edit" && (
        <div className="divide-y overflow-hidden rounded-xl border bg-card empty:hidden">
          <CallInput {...(decision?.type === "edit" ? decision.edited_action : action)} />
        </div>
      )}
      {form === "edit" && (
        <Answer label={label} initial={text} code onCancel={close} onSubmit={(typed) => decide(edited(action, typed))}>
          {t("Approve the edit")}
        </Answer>
      )}
      {form === "reject" && (
        <Answer
          label={t("Tell the agent why, or what to do instead (optional)")}
          initial=""
          onCancel={close}
          onSubmit={(typed) => decide({ type: "reject", message: typed.trim() || undefined })}
        >
          {t("Reject")}
        </Answer>
      )}
      {!form && decision && (
        <div className="flex items-center gap-2 text-sm font-medium">
          {OUTCOMES[decision.type]}
          <Button tone="quiet" onClick={() => onDecide(undefined)}>
            {t("Undo")}
          </Button>
        </div>
      )}
      {!form && !decision && (
        <div className="flex flex-wrap gap-2">
          <Button tone="primary" icon={Check} onClick={() => decide({ type: "approve" })}>
            {t("Approve")}
          </Button>
          {canEdit && (
            <Button icon={Pencil} onClick={() => setForm("edit")}>
              {t("Edit")}
            </Button>
          )}
          <Button icon={X} onClick={() => setForm("reject")}>
            {t("Reject")}
          </Button>
        </div>
      )}
    </div>
  );
}

interface AnswerProps {
  label: string;
  initial: string;
  code?: boolean;
  /** May throw, and then the form stays open with the reason. */
  onSubmit: (text: string) => void;
  onCancel: () => void;
  /** The submit button's text. */
  children: ReactNode;
}

function Answer({ label, initial, code, onSubmit, onCancel, children }: AnswerProps) {
  const [text, setText] = useState(initial);
  const [error, setError] = useState<Error | null>(null);
  return (
    <form
      className="space-y-2.5"
      onKeyDown={(event) => event.key === "Escape" && !event.nativeEvent.isComposing && onCancel()}
      onSubmit={(event) => {
        event.preventDefault();
        try {
          onSubmit(text);
        } catch (thrown) {
          setError(thrown as Error);
        }
      }}
    >
      <GrowingText
        aria-label={label}
        placeholder={label}
        autoFocus
        autoCapitalize={code ? "off" : undefined}
        spellCheck={!code}
        className={clsx("field", code && "font-mono")}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <Failure error={error} />
      <div className="flex gap-2">
        <Button type="submit" tone="primary">
          {children}
        </Button>
        <Button tone="quiet" onClick={onCancel}>
          {t("Cancel")}
        </Button>
      </div>
    </form>
  );
}
