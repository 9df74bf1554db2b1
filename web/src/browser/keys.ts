import type { KeyboardEvent } from "react";

/** A plain Enter. One that confirms an input method's candidate is not; Safari marks it only by key code 229. */
export function isSendKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing && event.keyCode !== 229;
}
