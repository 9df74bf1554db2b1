import { Link } from "@tanstack/react-router";
import { Pencil } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { count } from "@/ui/count";
import { day } from "@/ui/dates";
import { TextField } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { Form } from "@/ui/Form";

export const LIST = "divide-y rounded-xl border bg-card text-sm";

interface Props {
  label: string;
  text: string;
  at: string;
  facts?: unknown[];
  saidIn?: Schemas["FactOrigin"][];
  history?: Schemas["EarlierText"][];
  onSave: (text: string) => Promise<unknown>;
  /** Further buttons. */
  children?: ReactNode;
}

/** An imported memory's time can be any text. */
const dayIfAny = (time: string) => !Number.isNaN(Date.parse(time)) && day(time);

/** A fact or a section of the profile, with where it came from and what it said before. */
export function Remembered({ label, text, at, facts = [], saidIn, history = [], onSave, children }: Props) {
  const [editing, setEditing] = useState(false);
  const close = () => setEditing(false);
  const origin = saidIn?.[0];
  if (editing) {
    return (
      <Form verb={t("Save")} onSubmit={(field) => onSave(field("text")).then(close)} onCancel={close}>
        <TextField label={label} name="text" defaultValue={text} autoFocus />
      </Form>
    );
  }
  return (
    <div className="flex items-start gap-0.5">
      <div className="min-w-0 flex-1 space-y-0.5 wrap-anywhere">
        <p className="whitespace-pre-wrap">{text || <span className="text-soft">{t("Nothing yet.")}</span>}</p>
        <p className="text-xs text-soft">
          {[...facts, dayIfAny(at)].filter(Boolean).join(" · ")}
          {origin && (
            <>
              {" · "}
              <Link
                to="/threads/$threadId"
                params={{ threadId: origin.threadId }}
                hash={origin.messageId ?? undefined}
                className="link"
              >
                {t("Where you said it")}
              </Link>
            </>
          )}
        </p>
        {history.length > 0 && (
          <Fold summary={count(history.length, "earlier version")}>
            {history.toReversed().map(({ content, at }, nth) => (
              <p key={nth} className="border-l-2 py-1 pl-3 text-soft">
                {[dayIfAny(at), content].filter(Boolean).join(": ")}
              </p>
            ))}
          </Fold>
        )}
      </div>
      <IconButton label={t("Edit")} icon={Pencil} onClick={() => setEditing(true)} />
      {children}
    </div>
  );
}
