import { useMutation } from "@tanstack/react-query";
import { Paperclip, Play, X } from "lucide-react";
import { useRef, useState } from "react";
import { shortPath } from "@/features/files/names";
import { fileUrl } from "@/features/files/scope";
import { Code } from "@/features/markdown/CodeBlock";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { GrowingText } from "@/ui/GrowingText";
import { Failure } from "@/ui/Notice";
import { CallDetails, figuresOf } from "./Calls";
import { exampleOf } from "./example";
import { callProgram, type Program } from "./programs";

const pretty = (value: unknown) => JSON.stringify(value, null, 2);

function parse(text: string): unknown {
  try {
    return JSON.parse(text.trim() || "{}");
  } catch (cause) {
    throw new Error(t("The input is not valid JSON: {{message}}", { message: (cause as Error).message }), { cause });
  }
}

export function TryCall({ program: { name, manifest } }: { program: Program }) {
  const [text, setText] = useState(() => pretty(exampleOf(manifest?.input_schema)));
  const [files, setFiles] = useState<File[]>([]);
  const picker = useRef<HTMLInputElement>(null);
  const call = useMutation({ mutationFn: async () => callProgram(name, parse(text), files) });
  const outcome = call.data;
  return (
    <div className="space-y-2">
      <GrowingText
        aria-label={t("Input, as JSON")}
        className="field font-mono"
        autoCapitalize="off"
        spellCheck={false}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          setFiles([...files, ...(target.files ?? [])]);
          target.value = "";
        }}
      />
      <div className="flex flex-wrap items-center gap-2">
        <Button tone="primary" icon={Play} busy={call.isPending} onClick={() => call.mutate()}>
          {t("Call")}
        </Button>
        <Button tone="quiet" icon={Paperclip} onClick={() => picker.current?.click()}>
          {t("Attach files")}
        </Button>
        {files.map((file, at) => (
          <span key={at} className="flex min-w-0 items-center rounded-lg border pl-2.5 text-sm">
            <span className="truncate">{file.name}</span>
            <IconButton
              label={t("Remove {{name}}", { name: file.name })}
              icon={X}
              onClick={() => setFiles(files.toSpliced(at, 1))}
            />
          </span>
        ))}
      </div>
      <Failure error={call.error} />
      {outcome && (
        <section aria-label={t("Outcome")} className="space-y-2">
          <p role="status" className="text-xs text-soft">
            {figuresOf(outcome.call)}
          </p>
          {!outcome.call.error && (
            <div className="overflow-hidden rounded-xl border">
              <Code
                code={pretty(outcome.result)}
                language="json"
                className="max-h-72 wrap-anywhere whitespace-pre-wrap"
              />
            </div>
          )}
          {outcome.files.map((path) => (
            <p key={path} className="text-sm wrap-anywhere">
              <a download className="link" href={fileUrl(outcome.thread_id ?? "", { path }, "download")}>
                {shortPath(path)}
              </a>
            </p>
          ))}
          <CallDetails call={outcome.call} />
        </section>
      )}
    </div>
  );
}
