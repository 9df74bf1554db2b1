import { useSyncExternalStore } from "react";

/** A value that outlasts a reload, or just lives in memory where storage is blocked or full. */
export class Stored<T> {
  private value: T;
  private readonly listeners = new Set<() => void>();

  constructor(
    private readonly area: "localStorage" | "sessionStorage",
    private readonly key: string,
    initial: T,
  ) {
    try {
      this.value = (JSON.parse(window[area].getItem(key) ?? "null") as T | null) ?? initial;
    } catch {
      this.value = initial;
    }
  }

  get = () => this.value;

  set = (value: T) => {
    this.value = value;
    this.listeners.forEach((notify) => notify());
    try {
      window[this.area].setItem(this.key, JSON.stringify(value));
    } catch {
      // The value in memory still serves this page.
    }
  };

  subscribe = (notify: () => void) => {
    this.listeners.add(notify);
    return () => void this.listeners.delete(notify);
  };
}

export const useStored = <T>(stored: Stored<T>) => useSyncExternalStore(stored.subscribe, stored.get);
