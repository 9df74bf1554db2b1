import * as Dialog from "@radix-ui/react-dialog";
import { X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { t } from "@/i18n";
import { IconButton } from "./Button";

interface Props {
  title: string;
  onClose: () => void;
  /** Called once it is gone and the focus is back where it was. */
  onClosed?: () => void;
  children: ReactNode;
}

/** A dialog that a key or a menu opens, so there is no button to give the focus back to. */
export function Overlay({ title, onClose, onClosed, children }: Props) {
  const [opener] = useState(document.activeElement);
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        <Dialog.Overlay className="fixed inset-0 z-40 bg-black/40" />
        <Dialog.Content
          aria-describedby={undefined}
          onCloseAutoFocus={(event) => {
            event.preventDefault();
            if (opener instanceof HTMLElement) opener.focus();
            onClosed?.();
          }}
          className="fixed top-[10dvh] left-1/2 z-40 flex max-h-[80dvh] w-[min(36rem,94vw)] -translate-x-1/2 flex-col overflow-hidden rounded-2xl border bg-card shadow-xl outline-none"
        >
          <Dialog.Title className="sr-only">{title}</Dialog.Title>
          {children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

/** One that shows its title. */
export function Panel({ title, onClose, children }: Omit<Props, "onClosed">) {
  return (
    <Overlay title={title} onClose={onClose}>
      <div className="space-y-3 overflow-y-auto p-5">
        <p aria-hidden className="pr-8 font-serif text-2xl">
          {title}
        </p>
        {children}
      </div>
      <IconButton label={t("Close")} icon={X} onClick={onClose} className="absolute top-4 right-4" />
    </Overlay>
  );
}
