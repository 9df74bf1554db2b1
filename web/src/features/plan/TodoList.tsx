import clsx from "clsx";
import { Circle, CircleCheck, CircleDot } from "lucide-react";
import { t } from "@/i18n";
import type { Todo } from "./todos";

const TO_DO = { Icon: Circle, label: t("To do"), tone: "text-soft" };

const STATUSES = new Map([
  ["in_progress", { Icon: CircleDot, label: t("In progress"), tone: "text-accent" }],
  ["completed", { Icon: CircleCheck, label: t("Done"), tone: "text-good" }],
]);

export function TodoList({ todos, className }: { todos: Todo[]; className?: string }) {
  return (
    <ol tabIndex={0} className={clsx("space-y-1.5 overflow-y-auto text-sm -outline-offset-2", className)}>
      {todos.map(({ content, status = "pending" }, at) => {
        const { Icon, label, tone } = STATUSES.get(status) ?? TO_DO;
        return (
          <li key={at} className="flex gap-2">
            <Icon size={15} role="img" aria-label={label} className={clsx("mt-[0.1875rem] shrink-0", tone)} />
            <span className={clsx("min-w-0 wrap-anywhere", status === "completed" && "text-soft")}>{content}</span>
          </li>
        );
      })}
    </ol>
  );
}
