import { Cpu } from "lucide-react";
import { useModels } from "@/features/models/models";
import { t } from "@/i18n";

/** `id` is the provider's name for the model, which several of the server's models may share, or none. */
export function ModelMark({ id }: { id: string }) {
  const [match, other] = useModels().data?.filter(({ model }) => model === id) ?? [];
  return (
    <p className="flex min-h-6 items-center gap-2 text-xs text-soft">
      <Cpu size={15} className="shrink-0" aria-hidden />
      <span className="truncate">
        {t("Answered by {{value}}", { value: match && !other ? match.display_name : id })}
      </span>
    </p>
  );
}
