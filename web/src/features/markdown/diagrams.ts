// Mermaid runs in a worker, where it has no page to touch and a layout that takes long holds nothing up.
import { t } from "@/i18n";
import { count } from "@/ui/count";

export interface Order {
  source: string;
  dark: boolean;
}

export type Drawing = { url: string; width: number; height: number } | { fault: string };

const MAX_LENGTH = 20_000;
/** It covers loading Mermaid too. */
const PATIENCE_MS = 20_000;

let worker: Worker | undefined;
let queue: Promise<unknown> = Promise.resolve();

/** Draws one at a time, so that a diagram that has to be given up takes no other with it. */
export function drawDiagram(order: Order, signal: AbortSignal): Promise<Drawing> {
  if (order.source.length > MAX_LENGTH) {
    return Promise.resolve({ fault: t("It has more than {{limit}}.", { limit: count(MAX_LENGTH, "character") }) });
  }
  const drawing = queue.then(() => {
    signal.throwIfAborted();
    return ask(order);
  });
  queue = drawing.catch(() => {});
  return drawing;
}

function ask(order: Order): Promise<Drawing> {
  const asked = (worker ??= new Worker(new URL("./diagram.worker.ts", import.meta.url), { type: "module" }));
  return new Promise((resolve, reject) => {
    function giveUp(cause: string) {
      clearTimeout(timer);
      asked.terminate();
      worker = undefined;
      reject(new Error(cause));
    }
    const timer = setTimeout(() => giveUp(t("It took too long.")), PATIENCE_MS);
    asked.onerror = () => giveUp(t("The code that draws it could not be loaded."));
    asked.onmessage = ({ data }: MessageEvent<Drawing>) => {
      clearTimeout(timer);
      resolve(data);
    };
    asked.postMessage(order);
  });
}
