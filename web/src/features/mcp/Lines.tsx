import { useId, type ComponentProps, type ReactNode } from "react";
import { GrowingText } from "@/ui/GrowingText";

export function Lines({ label, hint, ...area }: ComponentProps<"textarea"> & { label: string; hint: ReactNode }) {
  const id = useId();
  return (
    <div className="space-y-1.5">
      <label htmlFor={id} className="block text-sm font-medium">
        {label}
      </label>
      <GrowingText
        {...area}
        id={id}
        aria-describedby={`${id}-hint`}
        className="field font-mono"
        autoCapitalize="off"
        spellCheck={false}
      />
      <p id={`${id}-hint`} className="text-xs text-soft">
        {hint}
      </p>
    </div>
  );
}
