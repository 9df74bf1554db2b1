import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import type { Schemas } from "@/api/types";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { Failure, Loading } from "@/ui/Notice";
import { Segments } from "@/ui/Segments";
import { Sentence } from "@/ui/Sentence";
import { preferredModel, saveModel, testModel, useModels, usePresets, type Model } from "./models";
import { freeName } from "./naming";
import { TestOutcome } from "./TestOutcome";

type Preset = Schemas["ModelPreset"];

const OTHER: Preset = {
  id: "other",
  label: "Other",
  base_url: "",
  model: "",
  needs_key: false,
  help: "Any endpoint that speaks OpenAI's Chat Completions API and supports tools.",
};

interface Props {
  /** The model to change. Without it, the form adds one. */
  existing?: Model;
  onClose?: () => void;
}

export function ModelForm(props: Props) {
  const presets = usePresets();
  if (presets.error) return <Failure error={presets.error} retry={presets.refetch} />;
  return presets.data ? <Form {...props} presets={[...presets.data, OTHER]} /> : <Loading />;
}

function Form({ existing, onClose, presets }: Props & { presets: Preset[] }) {
  const taken = useModels().data?.map(({ name }) => name) ?? [];
  const form = useRef<HTMLFormElement>(null);
  const [preset, setPreset] = useState(existing ? OTHER : presets[0]!);
  const [fields, setFields] = useState({
    base_url: (existing ?? preset).base_url,
    model: (existing ?? preset).model,
    display_name: existing?.display_name ?? "",
    api_key: "",
  });

  const base_url = fields.base_url.trim();
  // The server keeps a saved key only for the address that it was given for.
  const keepsKey = !!existing?.has_api_key && base_url === existing.base_url;
  const endpoint = {
    base_url,
    model: fields.model.trim(),
    api_key: fields.api_key.trim() || (keepsKey ? undefined : ""),
  };

  const test = useMutation({ mutationFn: () => testModel({ ...endpoint, name: existing?.name }) });
  const save = useMutation({
    async mutationFn() {
      const name = existing?.name ?? freeName(endpoint.model, taken);
      await saveModel(name, { ...endpoint, display_name: fields.display_name.trim() || endpoint.model });
      if (!existing) preferredModel.set(name);
    },
    onSuccess: onClose,
  });

  function change(changes: Partial<typeof fields>) {
    setFields({ ...fields, ...changes });
    test.reset();
    save.reset();
  }
  const bind = (key: keyof typeof fields) => ({
    value: fields[key],
    onChange: (event: { target: { value: string } }) => change({ [key]: event.target.value }),
  });
  function pick(id: string) {
    const picked = presets.find((other) => other.id === id)!;
    setPreset(picked);
    // One provider's key must not be sent to another.
    change({ base_url: picked.base_url, model: picked.model, api_key: "" });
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
            label="Provider"
            value={preset.id}
            options={presets.map(({ id, label }) => ({ value: id, label }))}
            onChange={pick}
          />
          <p className="text-sm text-soft">
            <Sentence text={preset.help} />
          </p>
        </div>
      )}
      <Field label="Base URL" inputMode="url" required placeholder="https://example.com/v1" {...bind("base_url")} />
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Model" required {...bind("model")} />
        <Field label="Display name" placeholder="Optional" {...bind("display_name")} />
      </div>
      <Field
        label="API key"
        type="password"
        autoComplete="new-password"
        required={preset.needs_key}
        placeholder={keepsKey ? "Leave empty to keep the saved key" : preset.needs_key ? "" : "Optional"}
        hint="It is stored encrypted and never shown again."
        {...bind("api_key")}
      />
      <TestOutcome result={test.data} />
      <Failure error={test.error ?? save.error} />
      <div className="flex flex-wrap justify-end gap-2">
        {onClose && (
          <Button tone="quiet" onClick={onClose}>
            Cancel
          </Button>
        )}
        <Button busy={test.isPending} onClick={() => form.current!.reportValidity() && test.mutate()}>
          Test
        </Button>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save model
        </Button>
      </div>
    </form>
  );
}
