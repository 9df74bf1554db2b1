// What a shortcut or the command palette can do. A page offers an action for as long as it can perform it.
import { useEffect, useEffectEvent } from "react";
import { t } from "@/i18n";

interface Action {
  label: string;
  /** As `KeyboardEvent.key` has it, in lower case. `mod` is ⌘ on Apple's devices and Ctrl elsewhere. */
  keys?: { key: string; mod?: boolean; shift?: boolean };
}

const TABLE = {
  palette: { label: t("Open the command palette"), keys: { key: "k", mod: true } },
  newThread: { label: t("New thread"), keys: { key: "o", mod: true, shift: true } },
  write: { label: t("Write a message"), keys: { key: "escape", shift: true } },
  attach: { label: t("Attach files"), keys: { key: "u", mod: true } },
  stop: { label: t("Stop the run"), keys: { key: ".", mod: true } },
  editLast: { label: t("Edit your last message") },
  files: { label: t("Show or hide files") },
  terminal: { label: t("Show or hide the terminal") },
  sidebar: { label: t("Show or hide threads"), keys: { key: "b", mod: true } },
  shortcuts: { label: t("Keyboard shortcuts"), keys: { key: "/", mod: true } },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof TABLE;

export const ACTIONS = Object.entries(TABLE) as [ActionName, Action][];

const APPLE = /Mac|iPhone|iPad/.test(globalThis.navigator?.userAgent ?? "");

export const MOD = APPLE ? "⌘" : "Ctrl";

const offered = new Map<ActionName, () => void>();

export const performerOf = (name: ActionName) => offered.get(name);

export function useAction(name: ActionName, perform: (() => void) | undefined) {
  const latest = useEffectEvent(() => perform?.());
  const possible = !!perform;
  useEffect(() => {
    if (!possible) return;
    offered.set(name, () => latest());
    return () => void offered.delete(name);
  }, [name, possible]);
}

export function keysOf({ keys }: Action): string[] {
  if (!keys) return [];
  const key = keys.key === "escape" ? "Esc" : keys.key.toUpperCase();
  return [...(keys.mod ? [MOD] : []), ...(keys.shift ? ["Shift"] : []), key];
}

export function onShortcut(event: KeyboardEvent) {
  // A shell has its own uses for these keys. A browser that fills in a form sends events with no key.
  if (event.defaultPrevented || event.isComposing || event.altKey || !event.key) return;
  if (event.target instanceof Element && event.target.closest(".xterm")) return;
  const key = event.key.toLowerCase();
  const mod = APPLE ? event.metaKey : event.ctrlKey;
  // On many keyboards a slash or a full stop takes Shift.
  const shift = event.shiftKey && /^[a-z]/.test(key);
  const match = ACTIONS.find(([, { keys }]) => keys?.key === key && !!keys.mod === mod && !!keys.shift === shift);
  const perform = match && offered.get(match[0]);
  if (!perform) return;
  event.preventDefault();
  perform();
}
