// What has been typed and attached but not sent, by thread. It outlasts a reload and a closed tab.
import { useEffect, useSyncExternalStore } from "react";
import { Stored } from "@/browser/stored";
import { discardKeptFiles, keepFiles, keptFiles } from "./keptFiles";

/** The key of the draft on the start page. No thread id has this form. */
export const NEW_THREAD = "/new";

/** The texts of this many threads are kept. */
const MAX_DRAFTS = 50;

interface Draft {
  text: string;
  files: File[];
  /** A message on its way to the server. It is out of the composer, but a reload must not lose it. */
  sending?: string;
  /** Whether the attachments from before a reload have been asked for. */
  restored?: boolean;
}

/** Read afresh at each use, since other tabs keep their drafts in it too. */
const keptTexts = () => new Stored<[string, string][]>("localStorage", "brocket.drafts", []);
const drafts = new Map<string, Draft>();
const listeners = new Set<() => void>();

const joined = (...texts: (string | undefined)[]) => texts.filter(Boolean).join("\n\n");

function subscribe(notify: () => void) {
  listeners.add(notify);
  return () => void listeners.delete(notify);
}

function draftOf(key: string): Draft {
  if (!drafts.has(key)) drafts.set(key, { text: new Map(keptTexts().get()).get(key) ?? "", files: [] });
  return drafts.get(key)!;
}

function change(key: string, changes: Partial<Draft>) {
  const draft = { ...draftOf(key), ...changes };
  drafts.set(key, draft);
  listeners.forEach((notify) => notify());
  if (changes.files) keepFiles(key, draft.files);
  if (changes.text === undefined) return;
  const texts = keptTexts();
  const others = texts.get().filter(([other]) => other !== key);
  const text = joined(draft.sending, draft.text);
  texts.set(text ? [...others.slice(1 - MAX_DRAFTS), [key, text]] : others);
}

export function useDraft(key: string): Pick<Draft, "text" | "files"> {
  useEffect(() => {
    if (draftOf(key).restored) return;
    change(key, { restored: true });
    void keptFiles(key).then((files) => files.length > 0 && attach(key, files));
  }, [key]);
  return useSyncExternalStore(subscribe, () => draftOf(key));
}

export const setText = (key: string, text: string) => change(key, { text });

/** Puts back the text of a message that will not be sent after all, ahead of what has been typed since. */
export const restoreText = (key: string, text: string) => setText(key, joined(text, draftOf(key).text));

export const beginSending = (key: string) => change(key, { text: "", sending: draftOf(key).text.trim() });

export function endSending(key: string, delivered: boolean) {
  const { sending, text } = draftOf(key);
  change(key, { text: delivered ? text : joined(sending, text), sending: undefined });
}

export const attach = (key: string, added: File[]) => change(key, { files: [...draftOf(key).files, ...added] });

export const detach = (key: string, removed: File[]) =>
  change(key, { files: draftOf(key).files.filter((file) => !removed.includes(file)) });

export async function discardAllDrafts() {
  drafts.clear();
  keptTexts().set([]);
  listeners.forEach((notify) => notify());
  await discardKeptFiles();
}
