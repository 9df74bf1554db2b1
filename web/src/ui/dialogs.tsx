import * as Dialog from "@radix-ui/react-dialog";
import { useMutation } from "@tanstack/react-query";
import clsx from "clsx";
import { useState, type ReactNode } from "react";
import { t } from "@/i18n";
import { Button } from "./Button";
import { Failure } from "./Notice";

const OVERLAY = "fixed inset-0 z-40 bg-black/40";

interface ConfirmProps {
  title: string;
  description: ReactNode;
  verb: string;
  onConfirm: () => Promise<unknown>;
  /** The button that asks. Without one it is open from the start, until `onClose`. */
  children?: ReactNode;
  onClose?: () => void;
}

/** Asks before something that cannot be undone. */
export function Confirm({ title, description, verb, onConfirm, children, onClose }: ConfirmProps) {
  const [open, setShown] = useState(!children);
  function setOpen(open: boolean) {
    setShown(open);
    if (!open) onClose?.();
  }
  const action = useMutation({ mutationFn: onConfirm, onSuccess: () => setOpen(false) });
  return (
    <Dialog.Root open={open} onOpenChange={setOpen}>
      {children && <Dialog.Trigger asChild>{children}</Dialog.Trigger>}
      <Dialog.Portal>
        <Dialog.Overlay className={OVERLAY} />
        <Dialog.Content
          role="alertdialog"
          className="fixed top-1/3 left-1/2 z-40 w-[min(26rem,92vw)] -translate-x-1/2 space-y-3 rounded-2xl border bg-card p-5 shadow-xl"
        >
          <Dialog.Title className="font-serif text-2xl">{title}</Dialog.Title>
          <Dialog.Description className="text-sm wrap-anywhere text-soft">{description}</Dialog.Description>
          <Failure error={action.error} />
          <div className="flex justify-end gap-2 pt-2">
            <Dialog.Close asChild>
              <Button>{t("Cancel")}</Button>
            </Dialog.Close>
            <Button tone="danger" busy={action.isPending} onClick={() => action.mutate()}>
              {verb}
            </Button>
          </div>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

interface SheetProps {
  title: string;
  className: string;
  onClose: () => void;
  children: ReactNode;
}

/** A side column on a screen too narrow to show it beside the conversation. */
export function Sheet({ title, className, onClose, children }: SheetProps) {
  const [opener] = useState(document.activeElement);
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <Dialog.Portal>
        <Dialog.Overlay className={OVERLAY} />
        <Dialog.Content
          aria-describedby={undefined}
          onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          className={clsx("fixed inset-y-0 z-40 shadow-xl outline-none", className)}
        >
          <Dialog.Title className="sr-only">{title}</Dialog.Title>
          {children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
