import { useId, type ComponentProps, type ReactNode } from "react";
import { GrowingText } from "./GrowingText";

/** A labelled field for several lines that a program reads. */
export function Lines({ label, hint, ...area }: ComponentProps<"textarea"> & { label: string; hint?: ReactNode }) {
  const id = useId();
  return (
    <div className="space-y-1.5">
      <label htmlFor={id} className="block text-sm font-medium">
        {label}
      </label>
      <GrowingText
        {...area}
        id={id}
        aria-describedby={hint ? `${id}-hint` : undefined}
        className="field font-mono"
        autoCapitalize="off"
        spellCheck={false}
      />
      {hint && (
        <p id={`${id}-hint`} className="text-xs text-soft">
          {hint}
        </p>
      )}
    </div>
  );
}
