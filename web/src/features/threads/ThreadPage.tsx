import { useParams } from "@tanstack/react-router";
import { ArrowDown, FolderOpen, SquareTerminal } from "lucide-react";
import { lazy, Suspense, useCallback, useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { hasStatus } from "@/api/client";
import { DeadEnd } from "@/app/DeadEnd";
import { TopBar } from "@/app/TopBar";
import { useAction } from "@/app/actions";
import { recallAgent } from "@/features/agents/choice";
import { aboutTheRun } from "@/features/approvals/GoOn";
import { Composer, type Submission } from "@/features/composer/Composer";
import { uploadAll } from "@/features/composer/uploads";
import { openQuestion } from "@/features/conversation/questions";
import { humanMessage } from "@/features/conversation/requests";
import { Session, type View } from "@/features/conversation/session";
import { Transcript } from "@/features/conversation/Transcript";
import { Waiting } from "@/features/conversation/Waiting";
import { FilePanel } from "@/features/files/FilePanel";
import { FileScope, type FileRef } from "@/features/files/scope";
import { ThreadNetwork } from "@/features/network/ThreadNetwork";
import { Plan } from "@/features/plan/Plan";
import { ThreadMemory } from "@/features/recall/MemorySwitch";
import { ActiveSkills } from "@/features/skills/ActiveSkills";
import { seenIn, SeenLinks } from "@/features/sources/seen";
import { TaskScope, useTaskScope, type StepRef } from "@/features/tasks/scope";
import { UsageMeter } from "@/features/usage/UsageMeter";
import { t } from "@/i18n";
import { Button, IconButton, Spinner } from "@/ui/Button";
import { Failure, Loading } from "@/ui/Notice";
import { useFollowEnd } from "@/ui/useFollowEnd";
import { ThreadMenu } from "./ThreadMenu";
import { refreshThreads, useThread } from "./threads";

const TaskPanel = lazy(() => import("@/features/tasks/TaskPanel"));
const TerminalDock = lazy(() => import("@/features/terminal/TerminalDock"));

function promptFor({ run, halt, conversation }: View): string {
  if (run) return t("Steer the agent, or queue a message");
  if (halt?.kind !== "approval")
    return openQuestion(conversation.values.messages) ? t("Write your answer") : t("Reply, or give the next task");
  return t("Decide above, or write {{value}}", {
    value: aboutTheRun(halt.interrupt.value) ? t("what to do instead") : t("to skip the step"),
  });
}

export function ThreadPage() {
  const { threadId } = useParams({ from: "/threads/$threadId" });
  const [session] = useState(() => new Session(threadId));
  const view = useSyncExternalStore(session.subscribe, session.getView);
  const [panel, setPanel] = useState<FileRef | "list" | null>(null);
  const [task, setTask] = useState<StepRef | null>(null);
  const [terminal, setTerminal] = useState(false);
  const { scroller, away, toEnd } = useFollowEnd<HTMLDivElement>();

  const { title, snapshot, artifacts, uploaded_files } = view.conversation.values;
  const thread = useThread(threadId);
  const runId = view.run?.run_id;
  const scope = useMemo(() => ({ threadId, snapshot, open: setPanel }), [threadId, snapshot]);
  const seen = useMemo(() => seenIn(view.conversation.values), [view.conversation.values]);
  const openTask = useCallback((step: StepRef) => {
    setPanel(null);
    setTask(step);
  }, []);
  const tasks = useTaskScope(view.conversation, panel ? null : task, openTask);
  const fileCount = artifacts.length + uploaded_files.length;

  useAction("files", () => setPanel(panel ? null : "list"));
  useAction("terminal", () => setTerminal(!terminal));
  useEffect(() => void refreshThreads(), [title, runId]);
  useEffect(() => recallAgent(threadId, view.recent), [threadId, view.recent]);
  useEffect(() => {
    window.addEventListener("focus", session.refresh);
    return () => window.removeEventListener("focus", session.refresh);
  }, [session]);

  async function submit({ text, files, steer, progress }: Submission) {
    const message = humanMessage(text, await uploadAll(threadId, files, progress));
    await (steer ? session.steer(message) : session.send(message));
    toEnd();
  }

  const gone = hasStatus(view.failure, 404) || hasStatus(view.failure, 422);
  return (
    <FileScope value={scope}>
      <SeenLinks value={seen}>
        <div className="flex min-h-0 flex-1">
          <div className="relative flex min-w-0 flex-1 flex-col">
            <TopBar title={view.loaded && !gone ? thread?.title || title || t("Untitled thread") : undefined}>
              {!view.connected && (
                <span role="status" className="flex items-center gap-1.5 px-2 text-sm text-warn">
                  <Spinner />
                  {t("Reconnecting…")}
                </span>
              )}
              {view.loaded && !gone && (
                <div className="flex">
                  <ThreadMemory threadId={threadId} />
                  <ThreadNetwork threadId={threadId} active={terminal || !!view.run} />
                  <Button
                    tone="quiet"
                    icon={SquareTerminal}
                    aria-pressed={terminal}
                    onClick={() => setTerminal(!terminal)}
                    className="max-sm:px-2"
                  >
                    <span className="max-sm:sr-only">{t("Terminal")}</span>
                  </Button>
                  <Button
                    tone="quiet"
                    icon={FolderOpen}
                    onClick={() => setPanel(panel === "list" ? null : "list")}
                    className="max-sm:px-2"
                  >
                    <span className="max-sm:sr-only">{t("Files")}</span>{" "}
                    {fileCount > 0 && <span className="tabular-nums">{fileCount}</span>}
                  </Button>
                  {thread && <ThreadMenu thread={thread} label={t("More for this thread")} className="self-center" />}
                </div>
              )}
            </TopBar>
            <div ref={scroller} className="relative flex-1 overflow-y-auto mask-y-from-[calc(100%-0.75rem)]">
              <div className="mx-auto flex min-h-full max-w-3xl flex-col gap-6 px-4 pt-3 pb-6 sm:px-6">
                {gone ? (
                  <DeadEnd title={t("No such thread")}>{t("It has been deleted, or the address is wrong.")}</DeadEnd>
                ) : (
                  <>
                    <TaskScope value={tasks}>
                      {view.loaded ? <Transcript session={session} view={view} /> : !view.failure && <Loading />}
                    </TaskScope>
                    <Failure error={view.failure} retry={session.refresh} />
                  </>
                )}
              </div>
            </div>
            {view.loaded && !gone && (
              <div className="relative mx-auto w-full max-w-3xl space-y-2 px-2 pb-2 sm:px-4 sm:pb-4">
                {away && (
                  <IconButton
                    label={t("Go to the end")}
                    icon={ArrowDown}
                    onClick={toEnd}
                    className="absolute -top-11 left-1/2 -translate-x-1/2 rounded-full! border bg-card shadow-md"
                  />
                )}
                <ActiveSkills names={view.conversation.values.active_skills} />
                <Plan values={view.conversation.values} />
                <Waiting session={session} view={view} />
                <Composer
                  draftKey={threadId}
                  placeholder={promptFor(view)}
                  onSubmit={submit}
                  onStop={view.run ? session.stop : undefined}
                  meter={<UsageMeter session={session} view={view} />}
                />
              </div>
            )}
            {terminal && !gone && (
              <Suspense>
                <TerminalDock threadId={threadId} onClose={() => setTerminal(false)} />
              </Suspense>
            )}
          </div>
          {task && !panel && !gone && (
            <Suspense>
              <TaskPanel view={view} shown={task} onClose={() => setTask(null)} />
            </Suspense>
          )}
          {panel && !gone && (
            <FilePanel shown={panel} artifacts={artifacts} uploads={uploaded_files} onShow={setPanel} />
          )}
        </div>
      </SeenLinks>
    </FileScope>
  );
}
