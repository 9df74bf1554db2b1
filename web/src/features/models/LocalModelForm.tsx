import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { formatSize } from "@/features/files/names";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { Failure } from "@/ui/Notice";
import { LABELS, readCount } from "./draft";
import { startLocal, type Local } from "./local";

export function LocalModelForm({ local, onClose }: { local: Local; onClose?: () => void }) {
  const { suggested } = local;
  const [source, setSource] = useState(local.source ?? suggested.source);
  const [window, setWindow] = useState("");
  const start = useMutation({
    mutationFn: async () => startLocal({ source, context_window: readCount(LABELS.context_window, window) }),
    onSuccess: onClose,
  });
  const isSame = source.trim() === local.source;
  const downloads = !isSame && !/^\s*["']?[/~]/.test(source);
  return (
    <form
      className="space-y-4 rounded-2xl border bg-card p-4 sm:p-5"
      onSubmit={(event) => {
        event.preventDefault();
        start.mutate();
      }}
    >
      <p className="text-sm text-soft">
        {t("It needs no key, and prompts stay on this machine. It is slower and less able than a hosted model.")}{" "}
        {source === suggested.source &&
          t("This one calls tools, and is a download of {{size}}. ", { size: formatSize(suggested.size) })}
        {local.size > 0 && !isSame && t("Once it runs, the download before it is deleted.")}
      </p>
      <Field
        label={t("GGUF model")}
        required
        placeholder={suggested.source}
        hint={t(
          "On Hugging Face: owner/repo, owner/repo:Q8_0 or a link to a file. Or the whole path of a file on the server.",
        )}
        value={source}
        onChange={(event) => setSource(event.target.value)}
      />
      <Field
        label={LABELS.context_window}
        inputMode="numeric"
        placeholder={String((isSame && local.context_window) || suggested.context_window)}
        hint={t("In tokens. A larger one takes more memory.")}
        value={window}
        onChange={(event) => setWindow(event.target.value)}
      />
      <Failure error={start.error ?? (local.state === "absent" && local.fault ? new Error(local.fault) : null)} />
      <div className="flex flex-wrap justify-end gap-2">
        {onClose && (
          <Button tone="quiet" onClick={onClose}>
            {t("Cancel")}
          </Button>
        )}
        <Button type="submit" tone="primary" busy={start.isPending} disabled={!!local.install}>
          {downloads ? t("Download and start") : t("Start")}
        </Button>
      </div>
    </form>
  );
}
