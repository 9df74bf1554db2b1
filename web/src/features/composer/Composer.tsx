import { useMutation } from "@tanstack/react-query";
import { ArrowUp, CornerDownRight, ListPlus, Paperclip, Square } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { performerOf, useAction } from "@/app/actions";
import { isSendKey } from "@/browser/keys";
import { useMedia } from "@/browser/media";
import { AgentPicker } from "@/features/agents/AgentPicker";
import { ModelPicker } from "@/features/models/ModelPicker";
import { useChosenModel } from "@/features/models/models";
import { useSlashMenu } from "@/features/skills/useSlashMenu";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { GrowingText } from "@/ui/GrowingText";
import { Failure } from "@/ui/Notice";
import { Attachments } from "./Attachments";
import { attach, beginSending, detach, endSending, setText, useDraft } from "./drafts";
import { DropZone } from "./DropZone";
import { ModePicker } from "./ModePicker";
import { pastedFiles } from "./pasted";
import type { Progress } from "./uploads";

export interface Submission {
  text: string;
  files: File[];
  /** For the run under way, at its next step, instead of after it. */
  steer: boolean;
  progress: Progress;
}

interface Props {
  draftKey: string;
  placeholder: string;
  onSubmit: (submission: Submission) => Promise<unknown>;
  /** Given while a run is under way. */
  onStop?: () => Promise<unknown>;
  /** Shown beside the button that sends. */
  meter?: ReactNode;
}

export function Composer({ draftKey, placeholder, onSubmit, onStop, meter }: Props) {
  const { text, files } = useDraft(draftKey);
  const area = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const cancel = useRef<AbortController>(null);
  const [uploading, setUploading] = useState<{ file: File; done: number }>();
  // On a touch keyboard Enter is the only way to a new line.
  const touch = useMedia("(pointer: coarse)");
  const slash = useSlashMenu(text, (completed) => setText(draftKey, completed));

  const stop = useMutation({ mutationFn: async () => onStop?.() });
  const send = useMutation({
    mutationFn: onSubmit,
    onSuccess: (_, sent) => detach(draftKey, sent.files),
    onSettled(_, error) {
      endSending(draftKey, !error);
      setUploading(undefined);
    },
  });
  const ready = (text.trim() !== "" || files.length > 0) && !send.isPending;
  const model = useChosenModel();
  const blind = model?.supports_vision === false && files.some(({ type }) => type.startsWith("image/"));

  useAction("write", () => area.current?.focus());
  useAction("attach", () => picker.current?.click());
  useAction("stop", onStop && (() => stop.mutate()));

  function submit(steer: boolean) {
    if (!ready) return;
    cancel.current = new AbortController();
    const onProgress = (file: File, done: number) => setUploading({ file, done });
    send.mutate({ text: text.trim(), files, steer, progress: { signal: cancel.current.signal, onProgress } });
    stop.reset();
    beginSending(draftKey);
    if (!touch) area.current?.focus();
  }

  return (
    <div className="space-y-2">
      <DropZone draftKey={draftKey} />
      <Failure error={send.error?.name === "AbortError" ? null : (send.error ?? stop.error)} />
      <div className="relative rounded-2xl border bg-card shadow-sm transition has-[textarea:focus]:border-accent/70">
        {slash.menu}
        <Attachments
          files={files}
          uploading={uploading}
          onRemove={(file) => {
            cancel.current?.abort();
            detach(draftKey, [file]);
            if (send.isError) send.reset();
          }}
        />
        {blind && (
          <p role="status" className="px-4 pt-2 text-xs text-warn">
            {t("{{model}} cannot see pictures. It can only work on them as files.", { model: model.display_name })}
          </p>
        )}
        <GrowingText
          ref={area}
          aria-label={t("Message")}
          {...slash.aria}
          autoFocus={!touch}
          placeholder={placeholder}
          className="w-full px-4 pt-3.5 pb-2 text-base outline-none sm:text-[0.9375rem]"
          value={text}
          onChange={(event) => setText(draftKey, event.target.value)}
          onKeyDown={(event) => {
            if (slash.onKey(event)) return;
            if (event.key === "ArrowUp" && text === "" && !event.nativeEvent.isComposing) {
              // Or the key would go on to move the caret in the box that opens.
              event.preventDefault();
              performerOf("editLast")?.();
            }
            const steer = event.ctrlKey || event.metaKey;
            if (!isSendKey(event) || (touch && !steer)) return;
            event.preventDefault();
            submit(steer);
          }}
          onPaste={(event) => {
            const pasted = pastedFiles(event.clipboardData);
            if (pasted.length === 0) return;
            event.preventDefault();
            attach(draftKey, pasted);
          }}
        />
        <div
          data-crowded={(onStop && ready) || undefined}
          className="group @container flex items-center gap-1.5 p-2 pt-0"
        >
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ target }) => {
              attach(draftKey, [...(target.files ?? [])]);
              target.value = "";
              area.current?.focus();
            }}
          />
          <IconButton label={t("Attach files")} icon={Paperclip} onClick={() => picker.current?.click()} />
          <div className="flex min-w-0 flex-1">
            <ModelPicker />
            <ModePicker />
            <AgentPicker draftKey={draftKey} />
          </div>
          {meter}
          {onStop && ready && (
            <>
              <Button
                icon={CornerDownRight}
                title={t("The agent reads it before its next step (Ctrl+Enter)")}
                onClick={() => submit(true)}
              >
                {t("Steer")}
              </Button>
              <Button icon={ListPlus} title={t("It is sent when this run ends (Enter)")} onClick={() => submit(false)}>
                {t("Queue")}
              </Button>
            </>
          )}
          {onStop ? (
            <Button
              tone="primary"
              className="w-9 px-0! not-disabled:*:fill-current"
              aria-label={t("Stop")}
              icon={Square}
              busy={stop.isPending}
              // The second half of a double click on Send would land here.
              onClick={(event) => event.detail < 2 && stop.mutate()}
            />
          ) : (
            <Button
              tone="primary"
              className="w-9 px-0!"
              aria-label={t("Send")}
              icon={ArrowUp}
              busy={send.isPending}
              disabled={!ready}
              onClick={() => submit(false)}
            />
          )}
        </div>
      </div>
    </div>
  );
}
