import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { Failure, Loading } from "@/ui/Notice";
import { Segments } from "@/ui/Segments";
import { Sentence } from "@/ui/Sentence";
import { draftOf, OTHER, settingsOf, startingDraft, type Draft, type Preset, type TextKey } from "./draft";
import { ModelDetails } from "./ModelDetails";
import { saveModel, testSettings, useAllModels, usePresets, type Model } from "./models";
import { freeName } from "./naming";
import { TestOutcome } from "./TestOutcome";

interface Props {
  /** The model to change. Without it, the form adds one. */
  existing?: Model;
  onClose?: () => void;
}

export function ModelForm(props: Props) {
  const presets = usePresets();
  const models = useAllModels();
  if (presets.data && models.data) return <Form {...props} presets={[...presets.data, OTHER]} models={models.data} />;
  const error = presets.error ?? models.error;
  return error ? <Failure error={error} retry={() => [presets.refetch(), models.refetch()]} /> : <Loading />;
}

function Form({ existing, onClose, presets, models }: Props & { presets: Preset[]; models: Model[] }) {
  const form = useRef<HTMLFormElement>(null);
  const [picked, setPicked] = useState(presets[0]!);
  const [typed, setTyped] = useState<Partial<Draft>>({});
  const draft = existing?.settings ? { ...draftOf(existing.settings), ...typed } : startingDraft(picked, typed);
  const preset = presets.find(({ id }) => id === draft.provider) ?? OTHER;
  // The server keeps a saved key only for the address that it was given for.
  const keepsKey = !!existing?.has_api_key && draft.base_url.trim() === existing.base_url;

  const test = useMutation({
    mutationFn: async () => testSettings({ ...settingsOf(draft, keepsKey), name: existing?.name }),
  });
  const save = useMutation({
    async mutationFn() {
      const settings = settingsOf(draft, keepsKey);
      const taken = models.map(({ name }) => name);
      const display_name = settings.display_name ?? settings.model;
      await saveModel(existing?.name ?? freeName(settings.model, taken), { ...settings, display_name });
    },
    onSuccess: onClose,
  });

  function retype(next: Partial<Draft>) {
    setTyped(next);
    test.reset();
    save.reset();
  }
  const change = (changes: Partial<Draft>) => retype({ ...typed, ...changes });
  const bind = (key: TextKey) => ({
    value: draft[key],
    onChange: (event: { target: { value: string } }) => change({ [key]: event.target.value }),
  });
  function pick(id: string) {
    setPicked(presets.find((other) => other.id === id)!);
    // One provider's key must not be sent to another.
    retype({ kind: draft.kind });
  }

  return (
    <form
      ref={form}
      className="space-y-4 rounded-2xl border bg-card p-4 sm:p-5"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      {!existing && (
        <div className="space-y-2">
          <Segments
            label={t("Provider")}
            value={preset.id}
            options={presets.map(({ id, label }) => ({ value: id, label }))}
            onChange={pick}
          />
          <p className="text-sm wrap-anywhere text-soft">
            <Sentence text={preset.help} />
          </p>
        </div>
      )}
      <Field
        label={t("Base URL")}
        inputMode="url"
        required
        placeholder="https://example.com/v1"
        {...bind("base_url")}
      />
      <Field label={t("Model")} required {...bind("model")} />
      <Field
        label={t("API key")}
        type="password"
        autoComplete="new-password"
        required={preset.needs_key && !existing}
        placeholder={keepsKey ? t("Leave empty to keep the saved key") : preset.needs_key ? "" : t("Optional")}
        hint={t("It is stored encrypted and never shown again.")}
        {...bind("api_key")}
      />
      <Fold summary={t("More settings")} suggestOpen={!!existing}>
        <ModelDetails
          draft={draft}
          change={change}
          bind={bind}
          presets={existing ? presets : undefined}
          others={models.filter(({ name, kind }) => kind === "chat" && name !== existing?.name)}
        />
      </Fold>
      <TestOutcome result={test.data} />
      <Failure error={save.error ?? test.error} />
      <div className="flex flex-wrap justify-end gap-2">
        {onClose && (
          <Button tone="quiet" onClick={onClose}>
            {t("Cancel")}
          </Button>
        )}
        <Button busy={test.isPending} onClick={() => form.current!.reportValidity() && test.mutate()}>
          {t("Test")}
        </Button>
        <Button type="submit" tone="primary" busy={save.isPending}>
          {t("Save model")}
        </Button>
      </div>
    </form>
  );
}
