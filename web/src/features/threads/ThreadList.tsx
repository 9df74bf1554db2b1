import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { CircleAlert, CirclePause, Trash2 } from "lucide-react";
import { Fragment } from "react";
import { Button, IconButton, Spinner } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Failure } from "@/ui/Notice";
import { periodOf } from "./periods";
import { deleteThread, refreshThreads, useThreads, type ThreadSummary } from "./threads";

const STATUSES = {
  idle: null,
  busy: { label: "Working", icon: <Spinner /> },
  interrupted: { label: "Paused", icon: <CirclePause size={15} className="text-warn" /> },
  error: { label: "Failed", icon: <CircleAlert size={15} className="text-bad" /> },
};

export function ThreadList({ onNavigate }: { onNavigate?: () => void }) {
  const threads = useThreads();
  const now = new Date(threads.dataUpdatedAt);
  const periods = threads.data?.map(({ updated_at }) => periodOf(new Date(updated_at), now)) ?? [];
  return (
    <div className="min-h-0 flex-1 overflow-y-auto p-2">
      {!threads.data && <Failure error={threads.error} retry={threads.refetch} />}
      {threads.data?.length === 0 && <p className="px-2.5 py-2 text-sm text-soft">Your threads will be listed here.</p>}
      {threads.data?.map((thread, at) => (
        <Fragment key={thread.thread_id}>
          {periods[at] !== periods[at - 1] && <p className="px-2.5 pt-3 pb-1 text-xs text-soft">{periods[at]}</p>}
          <ThreadRow thread={thread} onNavigate={onNavigate} />
        </Fragment>
      ))}
      {threads.hasNextPage && (
        <Button
          tone="quiet"
          className="w-full"
          busy={threads.isFetchingNextPage}
          onClick={() => void threads.fetchNextPage()}
        >
          Show older threads
        </Button>
      )}
    </div>
  );
}

function ThreadRow({ thread, onNavigate }: { thread: ThreadSummary; onNavigate?: () => void }) {
  const navigate = useNavigate();
  const open = useParams({ strict: false }).threadId === thread.thread_id;
  const title = thread.title || "Untitled thread";
  const status = STATUSES[thread.status];

  async function remove() {
    await deleteThread(thread.thread_id);
    if (open) await navigate({ to: "/" });
    await refreshThreads();
  }

  return (
    <div className="group flex items-center rounded-lg hover:bg-wash has-aria-[current=page]:bg-wash">
      <Link
        to="/threads/$threadId"
        params={{ threadId: thread.thread_id }}
        onClick={onNavigate}
        title={title}
        className="flex h-9 min-w-0 flex-1 items-center gap-2 rounded-lg px-2.5 text-sm"
      >
        <span className="flex-1 truncate">{title}</span>
        {status && (
          <span role="img" aria-label={status.label} title={status.label} className="text-soft">
            {status.icon}
          </span>
        )}
      </Link>
      <Confirm
        title="Delete this thread?"
        description={`“${title}” and all its files will be gone for good.`}
        verb="Delete"
        onConfirm={remove}
      >
        <IconButton
          label={`Delete “${title}”`}
          icon={Trash2}
          className="overflow-hidden pointer-fine:not-group-focus-within:not-group-hover:w-0"
        />
      </Confirm>
    </div>
  );
}
