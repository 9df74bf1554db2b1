import { ChevronDown } from "lucide-react";
import { t } from "@/i18n";
import { Choice } from "@/ui/Choice";
import { preferredModel, useChosenModel, useModels } from "./models";

export function ModelPicker() {
  const models = useModels().data ?? [];
  const chosen = useChosenModel();
  if (!chosen) return null;
  const options = models.map(({ name, display_name, description, model, fault }) => ({
    value: name,
    label: display_name,
    note: fault ?? description ?? (model === display_name ? undefined : model),
  }));
  return (
    <Choice value={chosen.name} options={options} onChange={preferredModel.set}>
      <button
        type="button"
        aria-label={t("Model: {{display_name}}", { display_name: chosen.display_name })}
        className="flex h-8 min-w-0 items-center gap-1 rounded-lg px-2 text-sm text-soft hover:bg-wash hover:text-ink"
      >
        <span className="truncate">{chosen.display_name}</span>
        <ChevronDown size={14} className="shrink-0" aria-hidden />
      </button>
    </Choice>
  );
}
