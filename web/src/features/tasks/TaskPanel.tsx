import { ArrowLeft, X } from "lucide-react";
import { useEffect, useRef, useState, useSyncExternalStore, type ReactNode } from "react";
import { hasStatus } from "@/api/client";
import { useMedia } from "@/browser/media";
import { textOf } from "@/features/conversation/reducer";
import { Session, type View } from "@/features/conversation/session";
import { FileCard } from "@/features/files/FileCard";
import { Code } from "@/features/markdown/CodeBlock";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Sheet } from "@/ui/dialogs";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Select } from "@/ui/Select";
import { Sentence } from "@/ui/Sentence";
import { useFollowEnd } from "@/ui/useFollowEnd";
import { Figures } from "./Figures";
import { TaskScope, useTaskScope, type StepRef } from "./scope";
import { STATUSES, StatusMark } from "./StatusMark";
import { asLeft, isOpen, stepsOf, type Task } from "./tasks";
import { TaskTranscript } from "./TaskTranscript";

interface Props {
  /** The thread that delegated. */
  view: View;
  shown: StepRef;
  onClose: () => void;
}

export default function TaskPanel({ view, shown, onClose }: Props) {
  const beside = useMedia("(min-width: 70rem)");
  const opener = useRef<Element>(null);
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!panel.current?.contains(document.activeElement)) opener.current = document.activeElement;
    panel.current?.focus();
  }, [shown]);
  function close() {
    onClose();
    if (opener.current instanceof HTMLElement) opener.current.focus();
  }
  const contents = (
    <aside
      ref={panel}
      aria-label={t("Task")}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && close()}
      // Going to a task's own task, or back, removes the button that has the focus.
      onClick={() => setTimeout(() => document.activeElement === document.body && panel.current?.focus())}
      className={`flex min-w-0 flex-col bg-page outline-none ${beside ? "w-[42%] shrink-0 border-l" : "h-full"}`}
    >
      <StepDetails key={`${shown.callId} ${shown.step}`} view={view} shown={shown} onClose={close} />
    </aside>
  );
  if (beside) return contents;
  return (
    <Sheet title={t("Task")} className="right-0 w-full max-w-2xl" onClose={onClose}>
      {contents}
    </Sheet>
  );
}

function StepDetails({ view, shown, onClose, onBack }: Props & { onBack?: () => void }) {
  const [picked, setPicked] = useState<string>();
  const { messages, tasks = [], outputs } = view.conversation.values;
  const result = messages.findLast((message) => message.type === "tool" && message.tool_call_id === shown.callId);
  const own = tasks.filter(({ tool_call_id, step }) => tool_call_id === shown.callId && step === shown.step);
  const [step] = stepsOf(own.map((task) => asLeft(task, result ? "ended" : view.run ? "live" : "halted")));
  const task = step?.tasks.find(({ task_id }) => task_id === picked) ?? step?.shown;
  const header = (
    <header className="flex h-13 shrink-0 items-center gap-2 border-b px-3">
      {onBack && <IconButton label={t("Back to the task that started it")} icon={ArrowLeft} onClick={onBack} />}
      <h2 className="min-w-0 flex-1 truncate pl-1 text-sm font-medium">{task?.description || shown.step}</h2>
      <IconButton label={t("Close the task")} icon={X} onClick={onClose} />
    </header>
  );
  if (!step || !task) {
    return (
      <Page header={header}>
        <Notice>{t("This version of the thread has no such task.")}</Notice>
      </Page>
    );
  }

  const facts = (
    <div className="space-y-3">
      {step.tasks.length > 1 && (
        <Select
          label={t("Part")}
          value={task.task_id}
          options={step.tasks.map(({ task_id, status }) => ({
            value: task_id,
            label: `${task_id}: ${STATUSES[status].label}`,
          }))}
          onChange={setPicked}
        />
      )}
      <div className="flex flex-wrap items-center justify-between gap-x-3 gap-y-1 text-sm text-soft">
        <span className="flex items-center gap-1.5">
          <StatusMark status={task.status} />
          <span aria-hidden>{STATUSES[task.status].label} ·</span> {task.agent}
        </span>
        <Figures tasks={[task]} />
      </div>
      {step.after.length > 0 && (
        <p className="text-sm wrap-anywhere text-soft">{t("After {{after}}", { after: step.after.join(", ") })}</p>
      )}
      {task.error && (
        <Notice tone={task.status === "failed" || task.status === "timed_out" ? "bad" : "info"}>
          <Sentence text={task.error} />
        </Notice>
      )}
      {task.files.length > 0 && (
        <ul aria-label={t("Its files")} className="flex flex-wrap gap-2">
          {task.files.map((path) => (
            <FileCard key={path} file={{ path }} />
          ))}
        </ul>
      )}
    </div>
  );
  if (task.thread_id) {
    return <ChildThread key={task.thread_id} threadId={task.thread_id} {...{ task, header, facts, onClose }} />;
  }

  // A task holds only the start of its output. The whole is in the call's result, or among a workflow's outputs.
  const calls = messages.flatMap((message) => (message.type === "ai" ? message.tool_calls : []));
  const alone = task.task_id === shown.callId;
  const input = alone && calls.findLast(({ id }) => id === shown.callId)?.args;
  const isLatest = calls.findLast(({ name }) => name === "run_workflow")?.id === shown.callId;
  const kept = result && isLatest && step.tasks.length === 1 ? outputs?.[task.step] : undefined;
  const output = kept === undefined ? (alone && result ? textOf(result.content) : task.result) : pretty(kept);
  return (
    <Page header={header}>
      {facts}
      {input && <Block title={t("Input")} code={pretty(input)} />}
      {task.status === "completed" && output && <Block title={t("Result")} code={output} />}
    </Page>
  );
}

const pretty = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function Block({ title, code }: { title: string; code: string }) {
  return (
    <section aria-label={title} className="space-y-1.5">
      <h3 className="text-sm font-medium">{title}</h3>
      <div className="overflow-hidden rounded-xl border bg-card">
        <Code
          code={code}
          language={/^[[{]/.test(code) ? "json" : undefined}
          className="wrap-anywhere whitespace-pre-wrap"
        />
      </div>
    </section>
  );
}

function Page({ header, follow = false, children }: { header: ReactNode; follow?: boolean; children: ReactNode }) {
  const { scroller } = useFollowEnd<HTMLDivElement>(follow);
  return (
    <>
      {header}
      <div
        ref={scroller}
        role="group"
        aria-label={t("Details")}
        tabIndex={0}
        className="relative flex-1 overflow-y-auto -outline-offset-2"
      >
        <div className="space-y-4 p-4">{children}</div>
      </div>
    </>
  );
}

interface ChildProps {
  threadId: string;
  task: Task;
  header: ReactNode;
  facts: ReactNode;
  onClose: () => void;
}

function ChildThread({ threadId, task, header, facts, onClose }: ChildProps) {
  const [session] = useState(() => new Session(threadId));
  const view = useSyncExternalStore(session.subscribe, session.getView);
  const [inner, setInner] = useState<StepRef | null>(null);
  const scope = useTaskScope(view.conversation, inner, setInner);
  const running = task.status === "running";
  // A follow-up goes on in the same thread, so a task that has ended is shown as it was left.
  const end = isOpen(task.status) ? undefined : task.checkpoint_id;
  useEffect(() => (end ? session.showBranch(end) : session.refresh()), [session, end, task.status]);
  useEffect(() => {
    // A task is announced before its thread and its run exist.
    const timer = running ? setInterval(session.refresh, 1000) : undefined;
    return () => clearInterval(timer);
  }, [session, running]);

  if (inner) return <StepDetails view={view} shown={inner} onClose={onClose} onBack={() => setInner(null)} />;
  const failure = running && hasStatus(view.failure, 404) ? null : view.failure;
  return (
    <Page header={header} follow={running}>
      {facts}
      <TaskScope value={scope}>{view.loaded ? <TaskTranscript view={view} /> : !failure && <Loading />}</TaskScope>
      <Failure error={failure} retry={session.refresh} />
    </Page>
  );
}
