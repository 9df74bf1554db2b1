import { ArrowUp, X } from "lucide-react";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Select } from "@/ui/Select";
import { displayName, type Model } from "./models";

interface Props {
  names: string[];
  others: Model[];
  onChange: (names: string[]) => void;
}

export function Fallbacks({ names, others, onChange }: Props) {
  const left = others.filter(({ name }) => !names.includes(name));
  const options = left.map(({ name, display_name }) => ({ value: name, label: display_name }));
  const raise = (at: number) => [...names.slice(0, at - 1), names[at]!, names[at - 1]!, ...names.slice(at + 1)];
  return (
    <div className="col-span-full space-y-2">
      <Select
        label={t("Fallbacks")}
        value=""
        options={[
          { value: "", label: left.length > 0 ? t("Add one…") : t("There is no other model to add") },
          ...options,
        ]}
        disabled={left.length === 0}
        hint={t("They stand in, in this order, when this model is unavailable.")}
        onChange={(name) => onChange([...names, name])}
      />
      <ol className="space-y-1 empty:hidden">
        {names.map((name, at) => {
          const label = displayName(others, name);
          return (
            <li key={name} className="flex items-center rounded-lg bg-side pl-3 text-sm">
              <span className="min-w-0 flex-1 truncate">{`${at + 1}. ${label}`}</span>
              {at > 0 && (
                <IconButton
                  label={t("Try {{label}} sooner", { label })}
                  icon={ArrowUp}
                  onClick={() => onChange(raise(at))}
                />
              )}
              <IconButton
                label={t("Drop {{label}}", { label })}
                icon={X}
                onClick={() => onChange(names.filter((other) => other !== name))}
              />
            </li>
          );
        })}
      </ol>
    </div>
  );
}
