import { Fragment, useMemo } from "react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { count } from "@/ui/count";
import { Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import { Activity, FallbackNotice } from "./Activity";
import { BranchSwitcher } from "./BranchSwitcher";
import { pastFailures, type PastFailure } from "./failures";
import { HaltCard } from "./HaltCard";
import { marksOf } from "./marks";
import { openQuestion } from "./questions";
import { textOf, type Conversation } from "./reducer";
import { inputOf, isCompaction, wasStartedHere } from "./requests";
import { unseen, type Session, type View } from "./session";
import { turnsOf } from "./turns";
import { TurnView } from "./TurnView";
import { PAGE, turnElementId, useShownTurns, type Gap } from "./useShownTurns";

export function Transcript({ session, view }: { session: Session; view: View }) {
  const { conversation, run, halt, places } = view;
  const { values } = conversation;
  const sender = run ?? (halt?.kind === "failed" ? halt.run : null);
  // A message shows as soon as it is sent, and stays if its run fails before storing it.
  const turns = useMemo(
    () => turnsOf([...values.messages, ...unseen(values, sender ? inputOf(sender) : [])], values.file_changes),
    [values, sender],
  );
  const failures = useMemo(() => pastFailures(view.recent), [view.recent]);
  const marks = useMemo(() => marksOf(values.messages, values.compaction), [values]);
  const asking = !run && !halt && !!openQuestion(values.messages);
  const { rows, named, open } = useShownTurns(turns);

  function drawTurn(at: number) {
    const turn = turns[at]!;
    const last = at === turns.length - 1;
    return (
      <Fragment key={turn.ask?.id ?? "opening"}>
        {turn.ask && <FailureBefore failure={failures.get(turn.ask.id)} values={values} />}
        <TurnView
          turn={turn}
          id={turnElementId(at)}
          last={last}
          named={at === named}
          session={session}
          places={places}
          busy={!!run}
          live={run && !isCompaction(run) && last ? conversation : undefined}
          halted={!!halt && last}
          marks={marks}
          recalled={values.recalled?.findLast(({ message_id }) => message_id === turn.ask?.id)}
          answer={textOf(turns[at + 1]?.ask?.content ?? "")}
          asking={asking && last}
          followUps={last ? followUpsOf(view) : undefined}
        />
      </Fragment>
    );
  }

  if (turns.length === 0 && !run && !halt) {
    return <p className="m-auto text-soft">{t("Nothing has been said in this thread yet.")}</p>;
  }
  return (
    <>
      {rows.map((row) =>
        typeof row === "number" ? drawTurn(row) : <GapButton key={row.from} gap={row} onOpen={open} />,
      )}
      {run && <Activity conversation={conversation} />}
      {conversation.fallback && <FallbackNotice fallback={conversation.fallback} />}
      {!run && <BranchSwitcher place={view.lastFork} disabled={false} onShow={session.showBranch} />}
      {halt && <HaltCard halt={halt} session={session} />}
      {view.branch && (
        <Notice action={<Button onClick={session.showNewest}>{t("Show the newest")}</Button>}>
          {t("This is an earlier version. A message sent now carries on from it, with its files.")}
        </Notice>
      )}
      <p role="status" className="sr-only">
        {run
          ? t("The agent is working.")
          : halt || asking
            ? t("The agent is waiting for you.")
            : t("The agent has finished.")}
      </p>
    </>
  );
}

function GapButton({ gap, onOpen }: { gap: Gap; onOpen: (gap: Gap) => void }) {
  const size = Math.min(gap.to - gap.from, PAGE);
  return (
    <Button className="self-center" onClick={() => onOpen(gap)}>
      {t("Show {{amount}}", { amount: gap.from === 0 ? count(size, "earlier turn") : count(size, "later turn") })}
    </Button>
  );
}

/** The server suggests from the newest version only. */
function followUpsOf({ conversation, run, halt, branch, recent: [latest] }: View) {
  const last = conversation.values.messages.at(-1);
  if (run || halt || branch || last?.type !== "ai" || !textOf(last.content).trim()) return undefined;
  return latest?.status === "success" && wasStartedHere(latest) ? "fresh" : "old";
}

function FailureBefore({ failure, values }: { failure?: PastFailure; values: Conversation["values"] }) {
  if (!failure) return null;
  return (
    <Notice tone="bad">
      <Sentence text={failure.cause} />
      {unseen(values, failure.input).map(({ id, content }) => (
        <p key={id} className="mt-1 whitespace-pre-wrap text-soft">
          {t("Not delivered: {{content}}", { content: textOf(content) })}
        </p>
      ))}
    </Notice>
  );
}
