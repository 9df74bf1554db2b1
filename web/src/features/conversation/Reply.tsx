import type { AiMessage, ToolMessage } from "@/api/types";
import { Markdown } from "@/features/markdown/Markdown";
import { partialArgs } from "@/features/steps/partial";
import { Reasoning } from "@/features/steps/Reasoning";
import type { Args } from "@/features/steps/tools";
import { ToolStep } from "@/features/steps/ToolStep";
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

interface Props {
  reply: ReplyParts;
  results: ReadonlyMap<string, ToolMessage>;
  /** Given while a run is at work on this turn. */
  output?: Conversation["output"];
}

export function Reply({ reply: { text, reasoning, calls, streaming }, results, output }: Props) {
  return (
    <>
      {reasoning.trim() && <Reasoning text={reasoning} thinking={streaming && !text && calls.length === 0} />}
      {text.trim() && (
        <div className="py-2">
          <Markdown text={text} streaming={streaming} />
        </div>
      )}
      {calls.map(({ id, name, args }) => (
        <ToolStep key={id} name={name} args={args} result={results.get(id)} output={output?.[id]} live={!!output} />
      ))}
    </>
  );
}
