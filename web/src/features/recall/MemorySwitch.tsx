import { useMutation } from "@tanstack/react-query";
import { Brain, EyeOff } from "lucide-react";
import type { ReactNode } from "react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { Popover } from "@/ui/Popover";
import { setRemembers, useRemembers } from "./optOut";

interface Props {
  on: boolean;
  onChange: (on: boolean) => void;
  busy?: boolean;
  children?: ReactNode;
}

/** Whether a thread uses memory and adds to it. */
export function MemorySwitch({ on, onChange, busy, children }: Props) {
  const button = (
    <Button tone="quiet" icon={on ? Brain : EyeOff} className="max-sm:px-2">
      <span className="max-sm:sr-only">{on ? t("Memory") : t("Memory off")}</span>
    </Button>
  );
  return (
    <Popover label={t("Memory in this thread")} button={button} align="end">
      <div className="space-y-3 p-3.5">
        <p className="text-soft">
          {on
            ? t("This thread can recall your other conversations, facts and documents, and is remembered itself.")
            : t("This thread recalls nothing, and nothing said in it is remembered or found by a search.")}
        </p>
        {children}
        <Button aria-busy={busy} onClick={() => busy || onChange(!on)}>
          {on ? t("Turn memory off") : t("Turn memory on")}
        </Button>
      </div>
    </Popover>
  );
}

export function ThreadMemory({ threadId }: { threadId: string }) {
  const { data: on = true, error } = useRemembers(threadId);
  const change = useMutation({ mutationFn: (memory: boolean) => setRemembers(threadId, memory) });
  return (
    <MemorySwitch on={on} onChange={change.mutate} busy={change.isPending}>
      <p>
        {on
          ? t("Turning it off also forgets what was learnt here, for good. The thread itself stays.")
          : t("Once it is on again, only new messages are remembered.")}
      </p>
      <Failure error={change.error ?? error} />
    </MemorySwitch>
  );
}
