// A chat that knows nothing of Brocket: all its traffic is the official `useStream` hook's.
import { useStream } from "@langchain/langgraph-sdk/react";
import { useState } from "react";
import { createRoot } from "react-dom/client";

const query = new URLSearchParams(location.search);

function Chat() {
  const [threadId, setThreadId] = useState(sessionStorage.getItem("thread"));
  const [text, setText] = useState("");
  const stream = useStream({
    apiUrl: query.get("url")!,
    apiKey: query.get("key")!,
    assistantId: "agent",
    threadId,
    reconnectOnMount: true,
    fetchStateHistory: { limit: 100 },
    onThreadId(id) {
      sessionStorage.setItem("thread", id);
      setThreadId(id);
    },
  });
  const input = { messages: [{ type: "human" as const, content: text }] };
  const approve = () => stream.submit(undefined, { command: { resume: { decisions: [{ type: "approve" }] } } });

  return (
    <>
      {stream.messages.map((message) => {
        const { firstSeenState, branch, branchOptions } = stream.getMessagesMetadata(message) ?? {};
        const other = branchOptions?.find((option) => option !== branch);
        const edit = () => stream.submit(input, { checkpoint: firstSeenState?.parent_checkpoint });
        return (
          <div key={message.id}>
            <p>{`${message.type}: ${message.content as string}`}</p>
            {message.type === "human" && <button onClick={() => void edit()}>Edit</button>}
            {other && <button onClick={() => stream.setBranch(other)}>Other branch</button>}
          </div>
        );
      })}
      {stream.interrupt && (
        <>
          <pre>{JSON.stringify(stream.interrupt.value)}</pre>
          <button onClick={() => void approve()}>Approve</button>
        </>
      )}
      <input value={text} onChange={(event) => setText(event.target.value)} />
      <button onClick={() => void stream.submit(input)}>Send</button>
      <output>{stream.error instanceof Error ? stream.error.message : stream.isLoading ? "busy" : "idle"}</output>
    </>
  );
}

createRoot(document.getElementById("root")!).render(<Chat />);
