import type { Terminal } from "@xterm/xterm";
import clsx from "clsx";
import { Maximize2, Minimize2, RotateCw, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { t } from "@/i18n";
import { Button, IconButton, Spinner } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { openScreen } from "./screen";
import { Shell, type Status } from "./shell";

/** What a phone's keyboard lacks. */
const KEYS = { Esc: "\x1b", Tab: "\t", "Ctrl-C": "\x03", "Ctrl-D": "\x04", "↑": "\x1b[A", "↓": "\x1b[B" };
/** Leaves whatever modes a program of the last shell had set, and keeps the scrollback. */
const FRESH_START = "\x1b[?1047l\x1b[?1000l\x1b[!p\r\n";

export default function TerminalDock({ threadId, onClose }: { threadId: string; onClose: () => void }) {
  const element = useRef<HTMLDivElement>(null);
  const screen = useRef<Terminal>(null);
  const [status, setStatus] = useState<Status>({ type: "connecting" });
  const [attempt, setAttempt] = useState(0);
  const [large, setLarge] = useState(false);

  useEffect(() => {
    const { terminal, dispose } = openScreen(element.current!);
    screen.current = terminal;
    return dispose;
  }, []);

  useEffect(() => {
    const terminal = screen.current!;
    const shell = new Shell(threadId, terminal, setStatus);
    const listeners = [
      terminal.onData((text) => shell.type(new TextEncoder().encode(text))),
      terminal.onBinary((text) => shell.type(Uint8Array.from(text, (byte) => byte.charCodeAt(0)))),
      terminal.onResize(({ cols, rows }) => shell.resize(cols, rows)),
    ];
    terminal.focus();
    return () => {
      for (const listener of listeners) listener.dispose();
      shell.close();
    };
  }, [threadId, attempt]);

  function restart() {
    screen.current?.write(FRESH_START);
    setStatus({ type: "connecting" });
    setAttempt(attempt + 1);
  }

  return (
    <section
      aria-label={t("Terminal")}
      className={clsx("flex flex-col bg-card", large ? "absolute inset-0 z-20" : "h-[40%] min-h-44 shrink-0 border-t")}
    >
      <div className="flex h-10 shrink-0 items-center gap-1 pr-3 pl-4">
        <h2 className="text-sm font-medium">{t("Terminal")}</h2>
        <span role="status" className="flex min-w-0 flex-1 items-center gap-1.5 pl-2 text-xs text-soft">
          {(status.type === "connecting" || status.type === "waiting") && <Spinner />}
          <span className="truncate">{describe(status)}</span>
        </span>
        <IconButton
          label={large ? t("Shrink terminal") : t("Enlarge terminal")}
          icon={large ? Minimize2 : Maximize2}
          onClick={() => {
            setLarge(!large);
            screen.current?.focus();
          }}
        />
        <IconButton label={t("Close terminal")} icon={X} onClick={onClose} />
      </div>
      <div className="min-h-0 flex-1 overflow-hidden pb-2 pl-4">
        {/* The app has a class of the same name as xterm.js's. */}
        <div ref={element} className="h-full font-mono [&_.terminal]:overflow-visible [&_.terminal]:p-0" />
      </div>
      {status.type === "end" ? (
        <div className="px-3 pb-3">
          <Notice
            action={
              <Button icon={RotateCw} onClick={restart}>
                {t("New shell")}
              </Button>
            }
          >
            {status.reason}
          </Notice>
        </div>
      ) : (
        <div className="hidden gap-1 overflow-x-auto border-t px-2 py-1 pointer-coarse:flex">
          {Object.entries(KEYS).map(([name, code]) => (
            <Button
              key={name}
              tone="quiet"
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => screen.current?.input(code)}
            >
              {name}
            </Button>
          ))}
        </div>
      )}
    </section>
  );
}

function describe(status: Status): string {
  switch (status.type) {
    case "connecting":
      return t("Connecting…");
    case "waiting":
      return status.ahead > 0
        ? t("Waiting for a sandbox, {{ahead}} ahead", { ahead: status.ahead })
        : t("Waiting for a sandbox, next in line");
    case "ready":
      return t("In the agent's sandbox");
    case "end":
      return "";
  }
}
