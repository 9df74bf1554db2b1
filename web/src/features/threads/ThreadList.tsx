import { Link } from "@tanstack/react-router";
import { Archive, CircleAlert, CirclePause, Search } from "lucide-react";
import { Fragment, useState } from "react";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button, IconButton, Spinner } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { periodOf } from "./periods";
import { useConversationSearch } from "./search";
import { ThreadMenu } from "./ThreadMenu";
import { useThreads, type ThreadSummary } from "./threads";

const STATUSES = {
  idle: null,
  busy: { label: t("Working"), icon: <Spinner /> },
  interrupted: { label: t("Paused"), icon: <CirclePause size={15} className="text-warn" /> },
  error: { label: t("Failed"), icon: <CircleAlert size={15} className="text-bad" /> },
};
const NOTE = "px-2.5 py-2 text-sm text-soft";

interface Props {
  onNavigate?: () => void;
}

export function ThreadList({ onNavigate }: Props) {
  const [query, setQuery] = useState("");
  const [archived, setArchived] = useState(false);
  return (
    <>
      <div className="mx-2 mt-2 flex shrink-0 items-center gap-0.5">
        <label className="flex h-9 min-w-0 flex-1 items-center gap-2 rounded-lg border px-2.5 outline-accent has-focus-visible:outline-2">
          <Search size={15} className="shrink-0 text-soft" aria-hidden />
          <input
            type="search"
            aria-label={t("Search threads")}
            placeholder={t("Search threads")}
            maxLength={500}
            value={query}
            onChange={({ target }) => setQuery(target.value)}
            className="min-w-0 flex-1 text-sm outline-none max-md:text-base"
          />
        </label>
        <IconButton
          label={t("Archived threads")}
          icon={Archive}
          aria-pressed={archived}
          className="aria-pressed:bg-wash aria-pressed:text-accent"
          onClick={() => setArchived(!archived)}
        />
      </div>
      <div className="min-h-0 flex-1 overflow-y-auto p-2 pt-0">
        {query.trim() ? (
          <Found query={query.trim()} onNavigate={onNavigate} />
        ) : archived ? (
          <Listed
            filter={{ archived }}
            heading={t("Archived")}
            empty={t("No thread is archived.")}
            onNavigate={onNavigate}
          />
        ) : (
          <>
            <Listed filter={{ archived, pinned: true }} heading={t("Pinned")} onNavigate={onNavigate} />
            <Listed filter={{ archived }} empty={t("Your threads will be listed here.")} onNavigate={onNavigate} />
          </>
        )}
      </div>
    </>
  );
}

function Listed({
  filter,
  heading,
  empty,
  onNavigate,
}: Props & { filter: Parameters<typeof useThreads>[0]; heading?: string; empty?: string }) {
  const threads = useThreads(filter);
  const now = new Date(threads.dataUpdatedAt);
  const shown = threads.data?.filter(({ pinned }) => heading || !pinned) ?? [];
  const headings = shown.map(({ updated_at }) => heading ?? periodOf(new Date(updated_at), now));
  return (
    <>
      {empty && !threads.data && <Failure error={threads.error} retry={threads.refetch} />}
      {empty && threads.data?.length === 0 && <p className={NOTE}>{empty}</p>}
      {shown.map((thread, at) => (
        <Fragment key={thread.thread_id}>
          {headings[at] !== headings[at - 1] && <p className="px-2.5 pt-3 pb-1 text-xs text-soft">{headings[at]}</p>}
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
          {t("Show older threads")}
        </Button>
      )}
    </>
  );
}

function Found({ query, onNavigate }: Props & { query: string }) {
  return (
    <Answer to={useConversationSearch(query)}>
      {(found) =>
        found.length === 0 ? (
          <p role="status" className={NOTE}>
            {t("Nothing matches.")}
          </p>
        ) : (
          <ul aria-label={t("Matches")} className="pt-2">
            {found.map(({ thread_id: threadId, title, snippet, message_id }) => (
              <li key={threadId}>
                <Link
                  to="/threads/$threadId"
                  params={{ threadId }}
                  hash={message_id ?? undefined}
                  onClick={onNavigate}
                  className="block rounded-lg px-2.5 py-2 text-sm hover:bg-wash"
                >
                  <span className="block truncate">{title || t("Untitled thread")}</span>
                  <span className="line-clamp-3 text-xs wrap-anywhere text-soft">{snippet}</span>
                </Link>
              </li>
            ))}
          </ul>
        )
      }
    </Answer>
  );
}

function ThreadRow({ thread, onNavigate }: Props & { thread: ThreadSummary }) {
  const title = thread.title || t("Untitled thread");
  const status = STATUSES[thread.status];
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
      <ThreadMenu
        thread={thread}
        label={t("More for “{{title}}”", { title })}
        onNavigate={onNavigate}
        className="overflow-hidden pointer-fine:not-group-focus-within:not-group-hover:not-aria-expanded:w-0"
      />
    </div>
  );
}
