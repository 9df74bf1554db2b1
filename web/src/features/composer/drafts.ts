// What has been typed and attached but not sent, by thread. Text outlasts a reload; a browser's files cannot.
import { useSyncExternalStore } from "react";
import { Stored, useStored } from "@/browser/stored";

/** The key of the draft on the start page. No thread id has this form. */
export const NEW_THREAD = "/new";

const NO_FILES: File[] = [];

const texts = new Stored<[string, string][]>("sessionStorage", "brocket.drafts", []);
const files = new Map<string, File[]>();
const listeners = new Set<() => void>();

function subscribe(notify: () => void) {
  listeners.add(notify);
  return () => void listeners.delete(notify);
}

function setFiles(key: string, attached: File[]) {
  files.set(key, attached);
  listeners.forEach((notify) => notify());
}

export function useDraft(key: string) {
  return {
    text: new Map(useStored(texts)).get(key) ?? "",
    files: useSyncExternalStore(subscribe, () => files.get(key) ?? NO_FILES),
  };
}

export function setText(key: string, text: string) {
  const others = texts.get().filter(([other]) => other !== key);
  texts.set(text ? [...others, [key, text]] : others);
}

/** Puts back the text of a message that will not be sent after all, ahead of what has been typed since. */
export function restoreText(key: string, text: string) {
  setText(key, [text, new Map(texts.get()).get(key)].filter(Boolean).join("\n\n"));
}

export function attach(key: string, added: File[]) {
  setFiles(key, [...(files.get(key) ?? []), ...added]);
}

export function detach(key: string, removed: File[]) {
  setFiles(
    key,
    (files.get(key) ?? []).filter((file) => !removed.includes(file)),
  );
}

export const discardAllDrafts = () => texts.set([]);
