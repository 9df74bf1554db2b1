import { Paperclip } from "lucide-react";
import { useId, useRef } from "react";
import { Attachments } from "@/features/composer/Attachments";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { GrowingText } from "@/ui/GrowingText";
import { Select } from "@/ui/Select";
import { asText, type Entry, type Input } from "./inputs";

const FORMS: Record<string, string> = { array: t("One item a line, or a JSON list"), object: t("A JSON object") };

interface Props {
  input: Input;
  entry: Entry;
  uploading?: { file: File; done: number };
  onChange: (entry: Entry) => void;
}

export function InputField({ input, entry, uploading, onChange }: Props) {
  const id = useId();
  const picker = useRef<HTMLInputElement>(null);
  const { name, type, description, required, choices } = input;
  const hasDefault = (input.default ?? null) !== null;
  const label = required || hasDefault || type === "boolean" ? name : t("{{name}} (optional)", { name });
  const hint = description && (
    <p id={`${id}-hint`} className="text-xs wrap-anywhere text-soft">
      {description}
    </p>
  );
  const described = { id, "aria-describedby": description ? `${id}-hint` : undefined };

  if (typeof entry === "boolean") {
    return (
      <div className="space-y-1">
        <label className="flex items-center gap-2 text-sm font-medium wrap-anywhere">
          <input
            {...described}
            type="checkbox"
            className="size-4 accent-accent"
            checked={entry}
            onChange={(event) => onChange(event.target.checked)}
          />
          {label}
        </label>
        {hint}
      </div>
    );
  }
  if (Array.isArray(entry)) {
    const several = type === "files";
    return (
      <div role="group" aria-label={label} className="space-y-1.5">
        <div className="text-sm font-medium wrap-anywhere">{label}</div>
        <input
          ref={picker}
          type="file"
          hidden
          multiple={several}
          onChange={({ target }) => {
            onChange([...(several ? entry : []), ...(target.files ?? [])]);
            // Or the same file could not be chosen again after it was removed.
            target.value = "";
          }}
        />
        <Button {...described} icon={Paperclip} onClick={() => picker.current?.click()}>
          {several ? t("Add files") : t("Choose a file")}
        </Button>
        {hint}
        <div className="-mx-3 -mt-2">
          <Attachments
            files={entry}
            uploading={uploading}
            onRemove={(file) => onChange(entry.filter((it) => it !== file))}
          />
        </div>
      </div>
    );
  }
  if (choices.length > 0) {
    const options = [...(hasDefault ? [] : [""]), ...choices.map(asText)].map((value) => ({ value, label: value }));
    return <Select label={label} hint={description} value={entry} options={options} onChange={onChange} />;
  }
  if (type === "number" || type === "integer") {
    return <Field label={label} hint={description} value={entry} onChange={(event) => onChange(event.target.value)} />;
  }
  return (
    <div className="space-y-1.5">
      <label htmlFor={id} className="block text-sm font-medium wrap-anywhere">
        {label}
      </label>
      <GrowingText
        {...described}
        className="field"
        placeholder={FORMS[type]}
        value={entry}
        onChange={(event) => onChange(event.target.value)}
      />
      {hint}
    </div>
  );
}
