import { useMutation } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { useId, useState } from "react";
import { useModels } from "@/features/models/models";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { GrowingText } from "@/ui/GrowingText";
import { Failure } from "@/ui/Notice";
import { generateWorkflow } from "./workflows";

export function Generate({ onWritten, replaces }: { onWritten: (text: string) => void; replaces: boolean }) {
  const id = useId();
  const [wish, setWish] = useState("");
  const lacksModel = useModels().data?.length === 0;
  const generate = useMutation({ mutationFn: generateWorkflow, onSuccess: ({ text }) => onWritten(text) });
  return (
    <form
      className="space-y-1.5"
      onSubmit={(event) => {
        event.preventDefault();
        generate.mutate(wish);
      }}
    >
      <label htmlFor={id} className="block text-sm font-medium">
        {t("Describe it, and the model writes it")}
      </label>
      <div className="flex items-end gap-2">
        <GrowingText
          id={id}
          className="field"
          placeholder={t("Profile a CSV file, and summarise what stands out")}
          value={wish}
          onChange={(event) => setWish(event.target.value)}
        />
        <Button type="submit" icon={Sparkles} busy={generate.isPending} disabled={lacksModel || !wish.trim()}>
          {t("Generate")}
        </Button>
      </div>
      {(lacksModel || replaces) && (
        <p className="text-xs text-soft">
          {lacksModel ? t("This needs a model, and none is set up.") : t("Its answer replaces the definition below.")}
        </p>
      )}
      <Failure error={generate.error} />
    </form>
  );
}
