import type { Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Status = { type: "connecting" } | Schemas["TerminalEvent"];

/** The part of an xterm.js terminal that a shell draws on. */
export interface Screen {
  cols: number;
  rows: number;
  write(bytes: Uint8Array, drawn: () => void): void;
}

/** Output that may be on its way or waiting to be drawn. Little enough that Ctrl-C shows at once. */
const WINDOW_BYTES = 128 * 1024;
const PIECE_BYTES = 32 * 1024;
const NOT_OPENED = t(
  "The terminal could not be opened. Check that the server runs, and that a proxy passes WebSockets on.",
);
const LOST = t("The connection was lost.");

/** One shell in the thread's sandbox, for as long as its WebSocket lasts. */
export class Shell {
  private readonly socket: WebSocket;
  private readonly closed = new AbortController();
  /** What was sent before the socket opened. */
  private early: (string | Uint8Array<ArrayBuffer>)[] | null = [];

  constructor(threadId: string, screen: Screen, onStatus: (status: Status) => void) {
    const url = new URL(`/api/threads/${encodeURIComponent(threadId)}/terminal`, location.href.replace(/^http/, "ws"));
    url.search = `cols=${screen.cols}&rows=${screen.rows}&window=${WINDOW_BYTES}`;
    this.socket = new WebSocket(url);
    this.socket.binaryType = "arraybuffer";

    const report = (status: Status) => {
      if (status.type === "end") this.close();
      onStatus(status);
    };
    const open = () => {
      for (const message of this.early ?? []) this.socket.send(message);
      this.early = null;
    };
    const receive = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data === "string") report(JSON.parse(data) as Status);
      else screen.write(new Uint8Array(data), () => this.command({ type: "ack", bytes: data.byteLength }));
    };
    const { signal } = this.closed;
    this.socket.addEventListener("open", open, { signal });
    this.socket.addEventListener("message", receive, { signal });
    this.socket.addEventListener("close", () => report({ type: "end", reason: this.early ? NOT_OPENED : LOST }), {
      signal,
    });
  }

  type(bytes: Uint8Array<ArrayBuffer>) {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) this.send(bytes.subarray(at, at + PIECE_BYTES));
  }

  resize = (cols: number, rows: number) => this.command({ type: "resize", cols, rows });

  close() {
    this.closed.abort();
    this.socket.close();
  }

  private command = (command: Schemas["TerminalCommand"]) => this.send(JSON.stringify(command));

  private send(message: string | Uint8Array<ArrayBuffer>) {
    if (this.early) this.early.push(message);
    else if (this.socket.readyState === WebSocket.OPEN) this.socket.send(message);
  }
}
