import { Link, useNavigate, useParams } from "@tanstack/react-router";
import { X } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { refreshThreads } from "@/features/threads/threads";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { newsOf, PHASES, useActivity, type Listed } from "./activity";

const MOST_SHOWN = 3;

/** Tells of runs in other threads on the page, and of any through the browser while the person is elsewhere. */
export function Alerts() {
  const { data } = useActivity();
  const navigate = useNavigate();
  const openThread = useParams({ strict: false }).threadId;
  const before = useRef(data);
  const [alerts, setAlerts] = useState<Listed[]>([]);
  const dismiss = (run: Listed) => setAlerts((alerts) => alerts.filter(({ thread_id }) => thread_id !== run.thread_id));

  const tell = useEffectEvent((run: Listed) => {
    void refreshThreads();
    dismiss(run);
    if (run.thread_id !== openThread) setAlerts((alerts) => [...alerts, run].slice(-MOST_SHOWN));
    if (document.hasFocus() || globalThis.Notification?.permission !== "granted") return;
    try {
      // The tag makes one notification of those from several tabs.
      new Notification(run.title || t("Untitled thread"), { body: PHASES[run.state], tag: run.run_id }).onclick =
        () => {
          window.focus();
          void navigate({ to: "/threads/$threadId", params: { threadId: run.thread_id } });
        };
    } catch {
      // Chrome on Android has them for service workers only. The page's own alert stays.
    }
  });
  useEffect(() => {
    if (before.current && data) newsOf(before.current, data).forEach((run) => tell(run));
    before.current = data;
  }, [data]);

  return (
    <div role="log" aria-label={t("Notifications")} className="fixed top-14 right-3 z-30 w-72 space-y-2">
      {alerts
        .filter(({ thread_id }) => thread_id !== openThread)
        .map((run) => (
          <div key={run.run_id} className="flex items-center rounded-xl border bg-card pr-2 shadow-lg">
            <Link
              to="/threads/$threadId"
              params={{ threadId: run.thread_id }}
              onClick={() => dismiss(run)}
              className="min-w-0 flex-1 rounded-xl px-3.5 py-2.5 text-sm"
            >
              <span className="block truncate font-medium">{run.title || t("Untitled thread")}</span>
              <span className="text-soft">{PHASES[run.state]}</span>
            </Link>
            <IconButton label={t("Dismiss")} icon={X} onClick={() => dismiss(run)} />
          </div>
        ))}
    </div>
  );
}
