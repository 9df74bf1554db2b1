// A conversation's flat list of messages, as the page shows it: what a person asked, and what came of it.
import type { AiMessage, HumanMessage, Message, Schemas, ToolMessage, UploadedFile, Values } from "@/api/types";

export interface Turn {
  /** Absent when a client began the thread with something else. */
  ask?: HumanMessage;
  /** The replies and tool results, in order. */
  work: (AiMessage | ToolMessage)[];
  change?: Schemas["TurnChange"];
  /** The thread's files as this turn left them, if the agent had changed any by then. */
  snapshot?: string | null;
}

export function turnsOf(messages: Message[], fileChanges: Values["file_changes"] = []): Turn[] {
  const changes = new Map(fileChanges.map((change) => [change.message_id, change]));
  const turns: Turn[] = [];
  for (const message of messages) {
    if (message.type === "human") {
      const change = changes.get(message.id);
      turns.push({ ask: message, work: [], change, snapshot: change ? change.after : turns.at(-1)?.snapshot });
    } else if (message.type !== "system") {
      if (turns.length === 0) turns.push({ work: [] });
      turns.at(-1)!.work.push(message);
    }
  }
  return turns;
}

/** Any client can write this field, so only what has the right shape counts. */
export function attachmentsOf(message: HumanMessage): UploadedFile[] {
  const files = message.additional_kwargs?.files;
  if (!Array.isArray(files)) return [];
  return (files as (Partial<UploadedFile> | null)[]).filter(
    (file): file is UploadedFile =>
      typeof file?.path === "string" && typeof file.filename === "string" && typeof file.size === "number",
  );
}
