import { useState } from "react";
import { useIsAdmin } from "@/features/auth/account";
import { t } from "@/i18n";
import { Notice } from "@/ui/Notice";
import { Segments } from "@/ui/Segments";
import { useLocalModel } from "./local";
import { LocalModel } from "./LocalModel";
import { ModelForm } from "./ModelForm";

const WAYS = [
  { value: "provider", label: t("Use a provider") },
  { value: "local", label: t("Run one on this machine") },
] as const;

/** What a person sees in place of the composer until there is a model. */
export function ModelSetup() {
  const admin = useIsAdmin();
  const begun = !!useLocalModel(admin).data?.source;
  const [chosen, setChosen] = useState<"provider" | "local">();
  const way = chosen ?? (begun ? "local" : "provider");
  return (
    <>
      <div className="space-y-2">
        <h1 className="font-serif text-3xl sm:text-4xl">{t("First, connect a model")}</h1>
        <p className="text-soft">
          {t("Brocket does the work in a sandbox. It needs a language model to do the thinking.")}
        </p>
      </div>
      {admin ? (
        <>
          <Segments label={t("Where the model runs")} value={way} options={WAYS} onChange={setChosen} />
          {way === "local" ? <LocalModel /> : <ModelForm />}
        </>
      ) : (
        <Notice>{t("Ask an admin to add a model in Settings.")}</Notice>
      )}
    </>
  );
}
