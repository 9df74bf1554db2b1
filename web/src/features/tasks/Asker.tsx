import { use } from "react";
import { t } from "@/i18n";
import { rich } from "@/i18n/rich";
import { TaskScope } from "./scope";

/** Says which task a question comes from, and leads to what that has done so far. */
export function Asker({ taskId }: { taskId?: string | null }) {
  const { tasks, open } = use(TaskScope);
  if (!taskId) return null;
  const named = tasks.filter(({ task_id }) => task_id === taskId);
  const task = named.findLast(({ status }) => status === "paused") ?? named.at(-1);
  if (!task) return <p className="text-sm wrap-anywhere">{t("The task “{{taskId}}” asks:", { taskId })}</p>;
  return (
    <p className="text-sm wrap-anywhere">
      {rich("The task {{button}} ({{agent}}) asks:", {
        button: (
          <button
            type="button"
            className="link text-left"
            onClick={() => open({ callId: task.tool_call_id, step: task.step })}
          >
            {task.description || task.task_id}
          </button>
        ),
        agent: task.agent,
      })}
    </p>
  );
}
