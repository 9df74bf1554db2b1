import { useMutation } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { use } from "react";
import { fetchRaw, hasStatus } from "@/api/client";
import { FileScope, fileUrl, type FileRef } from "@/features/files/scope";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Sentence } from "@/ui/Sentence";
import { installZip } from "./skills";

/** The action on a `.skill` file's card. It installs the file as the card has it, which a later turn may have changed. */
export function InstallSkill({ file }: { file: FileRef }) {
  const { threadId } = use(FileScope);
  const install = useMutation({
    mutationFn: async (replace: boolean) =>
      installZip(await (await fetchRaw(fileUrl(threadId, file), {})).blob(), replace),
  });
  if (install.data)
    return (
      <span role="status" className="flex shrink-0 items-center gap-1 px-2 text-good">
        <Check size={15} aria-hidden />
        {t("Installed as /")}
        {install.data.skill_name}
      </span>
    );
  if (hasStatus(install.error, 409))
    return (
      <Confirm
        title={t("Replace your skill?")}
        description={t("You already have a skill of this name. All its files will give way to these.")}
        verb={t("Replace")}
        onConfirm={() => install.mutateAsync(true)}
      >
        <Button tone="quiet" className="h-8 text-accent!">
          {t("You have it. Replace…")}
        </Button>
      </Confirm>
    );
  return (
    <>
      {install.error && (
        <span role="alert" className="min-w-0 px-2 py-1.5 text-xs wrap-anywhere text-bad">
          <Sentence text={install.error.message} />
        </span>
      )}
      <Button tone="quiet" className="h-8 text-accent!" busy={install.isPending} onClick={() => install.mutate(false)}>
        {t("Install")}
      </Button>
    </>
  );
}
