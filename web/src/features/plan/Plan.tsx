import { ListChecks } from "lucide-react";
import type { Conversation } from "@/features/conversation/reducer";
import { t } from "@/i18n";
import { Fold } from "@/ui/Fold";
import { TodoList } from "./TodoList";
import { currentOf, isCurrent, progressOf } from "./todos";

/** One line above the composer, which opens into the whole plan. */
export function Plan({ values: { todos = [], messages } }: { values: Conversation["values"] }) {
  if (!isCurrent(todos, messages)) return null;
  const summary = (
    <>
      <ListChecks size={15} className="shrink-0" aria-hidden />
      <span className="shrink-0 tabular-nums">{progressOf(todos)}</span>
      <span className="truncate text-ink empty:hidden in-aria-expanded:hidden">{currentOf(todos)?.content}</span>
    </>
  );
  return (
    <section aria-label={t("Plan")} className="rounded-xl border bg-side px-4 py-0.5">
      <Fold summary={summary}>
        <TodoList todos={todos} className="max-h-[30dvh]" />
      </Fold>
    </section>
  );
}
