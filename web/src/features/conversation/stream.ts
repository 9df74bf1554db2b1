import { createParser } from "eventsource-parser";
import { ApiError, fetchRaw, isTransient } from "@/api/client";
import type { Run } from "@/api/types";
import type { StreamEvent } from "./reducer";
import { fetchRun, isActive, STREAM_MODES } from "./requests";

/** Heartbeats come every 5 s, so this much silence means that the connection is dead. */
const SILENCE_MS = 20_000;

interface Listener {
  onEvent: (event: StreamEvent) => void;
  onConnection: (connected: boolean) => void;
}

/** Passes on each of a run's events once, from the first, over as many connections as that takes. */
export async function followRun(run: Run, signal: AbortSignal, { onEvent, onConnection }: Listener): Promise<void> {
  // A run that names no modes, as a sub-agent's, would otherwise be told in whole states.
  const modes = run.kwargs.stream_mode ? "" : `?stream_mode=${STREAM_MODES.join("&stream_mode=")}`;
  const url = `/api/langgraph/threads/${encodeURIComponent(run.thread_id)}/runs/${run.run_id}/stream${modes}`;
  let lastId = "-1";
  let ended = false;
  let failures = 0;

  async function listen() {
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    signal.addEventListener("abort", hangUp);
    let watchdog = setTimeout(hangUp, SILENCE_MS);
    // One parser a connection, so that a frame cut in half is dropped and then sent again whole.
    const parser = createParser({
      onEvent({ id, event, data }) {
        onEvent({ event, data: JSON.parse(data) as unknown } as StreamEvent);
        lastId = id ?? lastId;
        ended ||= event === "end" || event === "error";
        failures = 0;
      },
    });
    try {
      const response = await fetchRaw(url, { headers: { "Last-Event-ID": lastId }, signal: connection.signal });
      onConnection(true);
      const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
      while (!ended) {
        const text = (await reader.read().catch(() => null))?.value;
        if (text === undefined) break;
        clearTimeout(watchdog);
        watchdog = setTimeout(hangUp, SILENCE_MS);
        parser.feed(text);
      }
    } finally {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  while (!signal.aborted) {
    try {
      await listen();
      if (ended || signal.aborted || !isActive(await fetchRun(run))) return;
    } catch (error) {
      // A run that was rolled back is gone, and the thread's state says what is left.
      if (error instanceof ApiError && error.status === 404) return;
      if (!isTransient(error)) throw error;
    }
    if (signal.aborted) return;
    onConnection(false);
    await backOff(failures++);
  }
}

export function backOff(failures: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, Math.min(200 * 2 ** failures, 2000)));
}
