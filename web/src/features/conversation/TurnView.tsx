import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { GitBranch, RotateCw } from "lucide-react";
import { Fragment, memo, use, useMemo } from "react";
import type { Schemas } from "@/api/types";
import { TurnFiles } from "@/features/changes/TurnFiles";
import { Rating } from "@/features/feedback/Rating";
import { resolvePath, WORKSPACE } from "@/features/files/names";
import { FileScope } from "@/features/files/scope";
import { Recalled } from "@/features/recall/Recalled";
import { Sources } from "@/features/sources/Sources";
import { stringsOf } from "@/features/steps/tools";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { CopyButton } from "@/ui/CopyButton";
import { Failure } from "@/ui/Notice";
import { Ask } from "./Ask";
import { BranchSwitcher } from "./BranchSwitcher";
import { FollowUps } from "./FollowUps";
import type { Marks } from "./marks";
import { ModelMark } from "./ModelMark";
import type { Conversation } from "./reducer";
import { draftReply, Reply, storedReply } from "./Reply";
import { branchThread, humanMessage } from "./requests";
import type { Session, View } from "./session";
import { SummaryMark } from "./SummaryMark";
import type { Turn } from "./turns";

interface Props {
  turn: Turn;
  /** The id of its element. */
  id: string;
  last: boolean;
  /** Whether the address names one of its messages. */
  named: boolean;
  session: Session;
  places: View["places"];
  /** Whether the thread has a run under way, in this turn or a later one. */
  busy: boolean;
  /** Given for the turn that the run is at work on. */
  live?: Conversation;
  /** Whether the turn stops short of an answer, with a card below it that says why. */
  halted: boolean;
  marks: Marks;
  recalled?: Schemas["RecallMark"];
  /** The text of the next turn's message, which answers a question that this one ended on. */
  answer?: string;
  /** Whether the turn ends on a question that is still open. */
  asking: boolean;
  /** Given if the turn ends the thread with an answer: `fresh` if this page asked for it. */
  followUps?: "fresh" | "old";
}

export const TurnView = memo(function TurnView(props: Props) {
  const { turn, session, places, busy, live, halted, marks, recalled, answer, asking, followUps } = props;
  const { ask, work, change } = turn;
  const navigate = useNavigate();
  const outer = use(FileScope);
  const snapshot = live ? undefined : turn.snapshot;
  const scope = useMemo(() => ({ ...outer, snapshot }), [outer, snapshot]);

  const stored = useMemo(() => work.filter((message) => message.type === "ai").map(storedReply), [work]);
  const replies = live?.draft ? [...stored, draftReply(live.draft)] : stored;
  const results = new Map(work.filter((message) => message.type === "tool").map((tool) => [tool.tool_call_id, tool]));
  const said = stored.flatMap(({ text }) => text.trim() || []).join("\n\n");
  const presented = stored
    .flatMap(({ calls }) => calls)
    .filter(({ id, name }) => name === "present_files" && results.get(id)?.status === "success")
    .flatMap(({ args }) => stringsOf(args.filepaths).flatMap((path) => resolvePath(path, WORKSPACE) ?? []));

  const action = useMutation({ mutationFn: (act: () => Promise<unknown>) => act() });
  async function branchOff() {
    const { title } = session.getView().conversation.values;
    const { thread_id } = await branchThread(session.threadId, work.at(-1)!.id, title);
    await navigate({ to: "/threads/$threadId", params: { threadId: thread_id } });
  }
  const switcher = (id: string) => (
    <BranchSwitcher place={places.get(id)} disabled={busy} onShow={session.showBranch} />
  );
  const first = work[0];
  const runId = places.get(work.at(-1)?.id ?? "")?.run_id;
  const disabled = busy || action.isPending;
  const lastId = replies.at(-1)?.id ?? ask?.id;
  const summaryAfter = (id?: string) =>
    marks.summary && marks.summary.after === id && <SummaryMark text={marks.summary.text} />;
  const onAnswer = asking ? (text: string) => session.send(humanMessage(text, [])) : undefined;

  return (
    <FileScope value={scope}>
      <article
        id={props.id}
        tabIndex={-1}
        aria-current={props.named || undefined}
        className="scroll-mt-4 rounded-xl outline-none aria-[current]:-mx-2 aria-[current]:bg-accent/5 aria-[current]:p-2"
      >
        {ask && (
          <Ask
            message={ask}
            onEdit={!busy && places.has(ask.id) ? (edited) => session.edit(ask.id, edited) : undefined}
            switcher={switcher(ask.id)}
            last={props.last}
          />
        )}
        {replies.map((reply, at) => (
          <Fragment key={reply.id}>
            {summaryAfter((replies[at - 1] ?? ask)?.id)}
            {at > 0 && switcher(reply.id)}
            {marks.models.has(reply.id) && <ModelMark id={marks.models.get(reply.id)!} />}
            <Reply reply={reply} results={results} live={live} {...(reply.id === lastId && { answer, onAnswer })} />
          </Fragment>
        ))}
        {!live && <Sources said={said} work={work} />}
        {!live && recalled && <Recalled threadId={session.threadId} mark={recalled} />}
        {!live && (change || presented.length > 0) && (
          <div className="pt-2">
            <TurnFiles change={change} presented={presented} said={said} />
          </div>
        )}
        {!live && first && (
          <div className="-ml-2 flex flex-wrap items-center">
            {switcher(first.id)}
            {!halted && (
              <>
                {said && <CopyButton text={said} label={t("Copy the reply")} />}
                {runId && <Rating threadId={session.threadId} runId={runId} />}
                <IconButton
                  label={t("Regenerate")}
                  icon={RotateCw}
                  disabled={disabled}
                  onClick={() => action.mutate(() => session.regenerate(first.id))}
                />
                <IconButton
                  label={t("Branch into a new thread")}
                  icon={GitBranch}
                  disabled={disabled}
                  onClick={() => action.mutate(branchOff)}
                />
                {followUps && lastId && (
                  <FollowUps key={lastId} session={session} replyId={lastId} fresh={followUps === "fresh"} />
                )}
              </>
            )}
          </div>
        )}
        <Failure error={action.error} />
        {summaryAfter(lastId)}
      </article>
    </FileScope>
  );
});
