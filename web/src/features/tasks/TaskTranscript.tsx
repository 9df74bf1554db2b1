import { useMemo } from "react";
import { Activity } from "@/features/conversation/Activity";
import { textOf } from "@/features/conversation/reducer";
import { draftReply, Reply, storedReply } from "@/features/conversation/Reply";
import type { View } from "@/features/conversation/session";
import { turnsOf } from "@/features/conversation/turns";
import { seenIn, SeenLinks } from "@/features/sources/seen";
import { t } from "@/i18n";

/** A sub-agent's thread, to read only: it takes its orders from the agent that started it. */
export function TaskTranscript({ view: { conversation, run } }: { view: View }) {
  const { messages } = conversation.values;
  const turns = useMemo(
    () =>
      turnsOf(messages).map(({ ask, work }) => ({
        ask,
        replies: work.filter((message) => message.type === "ai").map(storedReply),
        results: new Map(work.filter((message) => message.type === "tool").map((tool) => [tool.tool_call_id, tool])),
      })),
    [messages],
  );
  const seen = useMemo(() => seenIn(conversation.values), [conversation.values]);
  return (
    <SeenLinks value={seen}>
      <div className="flex flex-col gap-6">
        {turns.map(({ ask, replies, results }, at) => {
          const live = run && at === turns.length - 1 ? conversation : undefined;
          return (
            <div key={ask?.id ?? "opening"}>
              {ask && (
                <p
                  role="note"
                  aria-label={t("Its instructions")}
                  tabIndex={0}
                  className="mb-3 max-h-56 overflow-y-auto rounded-2xl bg-wash px-4 py-2.5 text-sm leading-relaxed wrap-anywhere whitespace-pre-wrap"
                >
                  {textOf(ask.content)}
                </p>
              )}
              {(live?.draft ? [...replies, draftReply(live.draft)] : replies).map((reply) => (
                <Reply key={reply.id} reply={reply} results={results} live={live} />
              ))}
            </div>
          );
        })}
        {run && <Activity conversation={conversation} />}
      </div>
    </SeenLinks>
  );
}
