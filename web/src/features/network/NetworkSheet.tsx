import { Globe, GlobeLock, X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Sheet } from "@/ui/dialogs";

interface Props {
  narrowed: boolean;
  refusals?: number;
  onOpen?: () => unknown;
  children: ReactNode;
}

/** A button for the top bar, and the sheet that it opens. */
export function NetworkSheet({ narrowed, refusals = 0, onOpen, children }: Props) {
  const [open, setOpen] = useState(false);
  function show() {
    setOpen(true);
    onOpen?.();
  }
  return (
    <>
      <Button tone="quiet" icon={narrowed ? GlobeLock : Globe} onClick={show} className="max-sm:px-2">
        <span className="max-sm:sr-only">{t("Network")}</span>
        {narrowed && <span className="sr-only">{t("narrowed")}</span>}
        {refusals > 0 && (
          <span className="text-warn tabular-nums">
            {refusals} <span className="sr-only">{t("refused")}</span>
          </span>
        )}
      </Button>
      {open && (
        <Sheet
          title={t("Network")}
          className="right-0 flex w-full max-w-md flex-col bg-card"
          onClose={() => setOpen(false)}
        >
          <div className="flex h-13 shrink-0 items-center border-b pr-3 pl-4">
            <span aria-hidden className="flex-1 text-sm font-medium">
              {t("Network")}
            </span>
            <IconButton label={t("Close network")} icon={X} onClick={() => setOpen(false)} />
          </div>
          <div className="space-y-4 overflow-y-auto p-4">{children}</div>
        </Sheet>
      )}
    </>
  );
}
