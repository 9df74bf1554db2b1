import { useMutation } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { AttachedPicture } from "./AttachedPicture";
import type { HumanMessage } from "@/api/types";
import { useAction } from "@/app/actions";
import { isSendKey } from "@/browser/keys";
import { useMedia } from "@/browser/media";
import { FileCard } from "@/features/files/FileCard";
import { kindOf } from "@/features/files/names";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { CopyButton } from "@/ui/CopyButton";
import { GrowingText } from "@/ui/GrowingText";
import { Failure } from "@/ui/Notice";
import { textOf } from "./reducer";
import { humanMessage } from "./requests";
import { attachmentsOf } from "./turns";

interface Props {
  message: HumanMessage;
  /** Absent while the message cannot be edited. */
  onEdit?: (replacement: HumanMessage) => Promise<unknown>;
  switcher: ReactNode;
  /** Whether it is the thread's last. */
  last?: boolean;
}

/** A person's message. It is plain text, never Markdown. */
export function Ask({ message, onEdit, switcher, last }: Props) {
  const [editing, setEditing] = useState(false);
  const text = textOf(message.content);
  const files = attachmentsOf(message);
  const opener = useRef<Element>(null);
  const pencil = useRef<HTMLButtonElement>(null);

  function edit() {
    opener.current = document.activeElement;
    setEditing(true);
  }

  function close() {
    flushSync(() => setEditing(false));
    (opener.current instanceof HTMLElement && opener.current.isConnected ? opener.current : pencil.current)?.focus();
  }

  useAction("editLast", last && onEdit ? edit : undefined);

  return (
    <div className="group flex flex-col items-end gap-1.5">
      {files.length > 0 && (
        <ul aria-label={t("Attached")} className="flex max-w-full flex-wrap items-start justify-end gap-2">
          {files.map(({ path, size, conversion_error }) =>
            kindOf(path) === "image" ? (
              <AttachedPicture key={path} path={path} size={size} />
            ) : (
              <FileCard key={path} file={{ path }} size={size} unread={conversion_error} />
            ),
          )}
        </ul>
      )}
      {editing ? (
        <Editor initial={text} onSubmit={onEdit && ((typed) => onEdit(humanMessage(typed, files)))} onClose={close} />
      ) : (
        <>
          {text && (
            <p className="max-w-[88%] rounded-2xl bg-wash px-4 py-2.5 leading-relaxed wrap-anywhere whitespace-pre-wrap">
              {text}
            </p>
          )}
          <div className="-mt-1 flex">
            <div className="flex transition pointer-fine:not-group-focus-within:not-group-hover:opacity-0">
              <CopyButton text={text} label={t("Copy the message")} />
              <IconButton label={t("Edit the message")} icon={Pencil} disabled={!onEdit} ref={pencil} onClick={edit} />
            </div>
            {switcher}
          </div>
        </>
      )}
    </div>
  );
}

interface EditorProps {
  initial: string;
  onSubmit?: (text: string) => Promise<unknown>;
  onClose: () => void;
}

function Editor({ initial, onSubmit, onClose }: EditorProps) {
  const [text, setText] = useState(initial);
  const touch = useMedia("(pointer: coarse)");
  const send = useMutation({ mutationFn: async () => onSubmit?.(text.trim()), onSuccess: onClose });
  const ready = !!onSubmit && text.trim() !== "" && !send.isPending;
  return (
    <div className="mb-4 w-full space-y-2">
      <GrowingText
        aria-label={t("Edited message")}
        autoFocus
        className="field"
        value={text}
        onFocus={({ target }) => target.setSelectionRange(text.length, text.length)}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape" && !event.nativeEvent.isComposing) onClose();
          if (!isSendKey(event) || touch) return;
          event.preventDefault();
          if (ready) send.mutate();
        }}
      />
      <Failure error={send.error} />
      <div className="flex flex-wrap items-center justify-end gap-2">
        <p className="flex-1 basis-56 text-xs text-soft">
          {t("This starts a new version from here, with the files as they were. The old one stays.")}
        </p>
        <Button tone="quiet" onClick={onClose}>
          {t("Cancel")}
        </Button>
        <Button tone="primary" disabled={!ready} busy={send.isPending} onClick={() => send.mutate()}>
          {t("Send the edit")}
        </Button>
      </div>
    </div>
  );
}
