import { use, useMemo, type ComponentProps } from "react";
import { ToolStep } from "@/features/steps/ToolStep";
import { t } from "@/i18n";
import { Figures } from "./Figures";
import { Graph } from "./Graph";
import { BOX_HEIGHT } from "./layout";
import { TaskScope } from "./scope";
import { StepCard } from "./StepCard";
import { asLeft, stepsOf } from "./tasks";

/** A call that delegates: a card for one task, or the graph of several. */
export function TaskCall({ id, ...call }: { id: string } & ComponentProps<typeof ToolStep>) {
  const { tasks: all } = use(TaskScope);
  const stage = call.result ? "ended" : call.live ? "live" : "halted";
  const { tasks, steps } = useMemo(() => {
    const tasks = all.filter((task) => task.tool_call_id === id).map((task) => asLeft(task, stage));
    return { tasks, steps: stepsOf(tasks) };
  }, [all, id, stage]);
  const [first] = steps;
  if (!first) return <ToolStep {...call} />;
  if (first.id === id) {
    return (
      <div className="my-2" style={{ height: BOX_HEIGHT }}>
        <StepCard step={first} />
      </div>
    );
  }
  const done = steps.filter(({ shown }) => shown.status === "completed").length;
  return (
    <>
      <ToolStep {...call} begun />
      <div className="mt-1 mb-2 space-y-2">
        <Graph
          label={t("Tasks")}
          nodes={steps}
          render={(step) => <StepCard step={step} />}
          isPending={({ shown }) => shown.status !== "completed"}
        />
        <p className="flex flex-wrap justify-between gap-x-3 text-xs text-soft">
          <span role="status">{t("{{done}} of {{amount}} done", { done, amount: steps.length })}</span>
          <Figures tasks={tasks} />
        </p>
      </div>
    </>
  );
}
