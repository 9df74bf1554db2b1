import { t } from "@/i18n";
import { NetworkSheet } from "./NetworkSheet";
import type { Draft } from "./policies";
import { PolicyFields } from "./PolicyFields";

/** Narrows a thread before its first command can run. */
export function NewThreadNetwork({ draft, onChange }: { draft: Draft; onChange: (draft: Draft) => void }) {
  return (
    <NetworkSheet narrowed={draft.mode !== "public"}>
      <p className="text-sm text-soft">
        {t("Choose what commands may reach in the thread that you are about to start.")}
      </p>
      <PolicyFields widest={t("Server's policy")} draft={draft} onChange={onChange} />
    </NetworkSheet>
  );
}
