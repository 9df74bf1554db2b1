import type { AiMessage, ToolMessage } from "@/api/types";
import { Markdown } from "@/features/markdown/Markdown";
import { partialArgs } from "@/features/steps/partial";
import { Reasoning } from "@/features/steps/Reasoning";
import type { Args } from "@/features/steps/tools";
import { ToolStep } from "@/features/steps/ToolStep";
import { TaskCall } from "@/features/tasks/TaskCall";
import { delegates } from "@/features/tasks/tasks";
import { QuestionCard, type Answering } from "./QuestionCard";
import { questionIn } from "./questions";
import { reasoningOf, textOf, type Conversation, type Draft } from "./reducer";

/** One shape for a reply that is being written and for a stored one, so that nothing jumps between the two. */
export interface ReplyParts {
  id: string;
  text: string;
  reasoning: string;
  calls: { id: string; name: string; args: Args }[];
  streaming: boolean;
}

export const storedReply = (message: AiMessage): ReplyParts => ({
  id: message.id,
  text: textOf(message.content),
  reasoning: reasoningOf(message),
  calls: [
    ...message.tool_calls,
    ...message.invalid_tool_calls.map((call) => ({ ...call, args: { arguments: call.args } })),
  ],
  streaming: false,
});

export const draftReply = (draft: Draft): ReplyParts => ({
  ...draft,
  calls: draft.calls.map((call) => ({ ...call, args: partialArgs(call.args) })),
  streaming: true,
});

interface Props extends Answering {
  reply: ReplyParts;
  results: ReadonlyMap<string, ToolMessage>;
  /** Given while a run is at work on this turn. */
  live?: Pick<Conversation, "output" | "waiting">;
}

export function Reply({ reply: { text, reasoning, calls, streaming }, results, live, ...answering }: Props) {
  return (
    <>
      {reasoning.trim() && <Reasoning text={reasoning} thinking={streaming && !text && calls.length === 0} />}
      {text.trim() && (
        <div className="py-2">
          <Markdown text={text} streaming={streaming} />
        </div>
      )}
      {calls.map(({ id, name, args }) => {
        const result = results.get(id);
        const question = questionIn(result);
        if (question) return <QuestionCard key={id} question={question} {...answering} />;
        const progress = { live: !!live, output: live?.output[id], ahead: live?.waiting[id] };
        if (delegates(name)) return <TaskCall key={id} {...{ id, name, args, result }} {...progress} />;
        return <ToolStep key={id} name={name} args={args} result={result} {...progress} />;
      })}
    </>
  );
}
