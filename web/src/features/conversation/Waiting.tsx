import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { HumanMessage, Run } from "@/api/types";
import { restoreText } from "@/features/composer/drafts";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { textOf } from "./reducer";
import { inputOf } from "./requests";
import { unseen, type Session, type View } from "./session";
import { attachmentsOf } from "./turns";

const textOfAll = (messages: HumanMessage[]) => messages.map(({ content }) => textOf(content)).join("\n\n");

/** Messages that the server holds and the agent has not read yet. */
export function Waiting({ session, view }: { session: Session; view: View }) {
  const steering = unseen(view.conversation.values, view.steering);
  const withdraw = useMutation({
    mutationFn: session.withdraw,
    onSuccess: (_, run: Run) => restoreText(session.threadId, textOfAll(inputOf(run))),
  });
  const resend = useMutation({
    mutationFn: session.send,
    onSuccess: (_, message: HumanMessage) => session.forgetSteering(message),
  });
  if (steering.length + view.queue.length === 0) return null;
  return (
    <>
      <Failure error={withdraw.error ?? resend.error} />
      <ul aria-label={t("Waiting messages")} className="max-h-40 divide-y overflow-y-auto rounded-xl border bg-side">
        {steering.map((message) => (
          <Row key={message.id} label={view.run ? t("Steering") : t("Not read")} messages={[message]}>
            {!view.run && (
              <>
                <Button tone="quiet" busy={resend.isPending} onClick={() => resend.mutate(message)}>
                  {t("Send now")}
                </Button>
                <IconButton label={t("Discard")} icon={X} onClick={() => session.forgetSteering(message)} />
              </>
            )}
          </Row>
        ))}
        {view.queue.map((run) => (
          <Row key={run.run_id} label={t("Queued")} messages={inputOf(run)}>
            <IconButton
              label={t("Take back")}
              icon={X}
              disabled={withdraw.isPending}
              onClick={() => withdraw.mutate(run)}
            />
          </Row>
        ))}
      </ul>
    </>
  );
}

function Row({ label, messages, children }: { label: string; messages: HumanMessage[]; children: ReactNode }) {
  const names = messages.flatMap(attachmentsOf).map(({ filename }) => filename);
  return (
    <li className="flex h-10 items-center gap-2.5 pr-1 pl-3 text-sm">
      <span className="shrink-0 text-xs font-medium text-accent">{label}</span>
      <span className="flex-1 truncate">
        {textOfAll(messages) || names.join(", ") || t("A run from another client")}
      </span>
      {children}
    </li>
  );
}
