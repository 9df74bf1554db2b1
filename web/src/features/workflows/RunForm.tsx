import { useMutation } from "@tanstack/react-query";
import { useNavigate } from "@tanstack/react-router";
import { Play } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useModels } from "@/features/models/models";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { InputField } from "./InputField";
import { fill, firstEntry, takesFiles, type Entry, type Input } from "./inputs";
import { runWorkflow } from "./workflows";

const UPLOADS: Input = {
  name: t("Files"),
  type: "files",
  description: t("Each step can read them"),
  required: false,
  choices: [],
};

interface Props {
  /** Absent while the definition is not valid. */
  inputs?: Input[];
  /** Its name or its definition. Absent until the text on show has been found valid. */
  workflow?: unknown;
}

export function RunForm({ inputs, workflow }: Props) {
  const navigate = useNavigate();
  // So that a run is sent the model that was last picked in the composer.
  useModels();
  const [entries, setEntries] = useState(new Map<string, Entry>());
  const [others, setOthers] = useState<File[]>([]);
  const [uploading, setUploading] = useState<{ file: File; done: number }>();
  const starting = useRef<AbortController>(null);
  useEffect(() => () => starting.current?.abort(), []);

  const keyOf = ({ type, name }: Input) => `${type} ${name}`;
  const entryOf = (input: Input) => entries.get(keyOf(input)) ?? firstEntry(input);
  const asksForOthers = !inputs?.some(takesFiles);
  const run = useMutation({
    async mutationFn() {
      const { signal } = (starting.current = new AbortController());
      const progress = { signal, onProgress: (file: File, done: number) => setUploading({ file, done }) };
      const threadId = await runWorkflow(workflow, fill(inputs ?? [], entryOf), asksForOthers ? others : [], progress);
      if (!signal.aborted) await navigate({ to: "/threads/$threadId", params: { threadId } });
    },
    onSettled: () => setUploading(undefined),
  });
  function enter(input: Input, entry: Entry) {
    setEntries(new Map(entries).set(keyOf(input), entry));
    if (run.isError) run.reset();
  }

  return (
    <form
      aria-label={t("Run")}
      className="space-y-4 rounded-xl border bg-card p-4"
      onSubmit={(event) => {
        event.preventDefault();
        run.mutate();
      }}
    >
      <h2 className="font-serif text-2xl">{t("Run it")}</h2>
      {!inputs && <p className="text-sm text-soft">{t("Its inputs appear here once the definition is valid.")}</p>}
      {inputs?.map((input) => (
        <InputField
          key={keyOf(input)}
          input={input}
          entry={entryOf(input)}
          uploading={uploading}
          onChange={(entry) => enter(input, entry)}
        />
      ))}
      {inputs && asksForOthers && (
        <InputField
          input={UPLOADS}
          entry={others}
          uploading={uploading}
          onChange={(files) => setOthers(files as File[])}
        />
      )}
      <Failure error={run.error} />
      <Button type="submit" tone="primary" icon={Play} className="w-full" busy={run.isPending} disabled={!workflow}>
        {t("Run")}
      </Button>
    </form>
  );
}
