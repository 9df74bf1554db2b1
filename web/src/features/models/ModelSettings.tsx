import { useMutation } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { LocalModel } from "./LocalModel";
import { ModelForm } from "./ModelForm";
import { ModelRoles } from "./ModelRoles";
import { deleteModel, displayName, testModel, useAllModels, type Model } from "./models";
import { TestOutcome } from "./TestOutcome";

const SOURCES = { environment: t("Set in the environment"), config: t("Set in config.yaml"), page: null, local: null };

export function ModelSettings() {
  const models = useAllModels();
  const [adding, setAdding] = useState(false);
  return (
    <Section
      title={t("Models")}
      lead={t("The agent thinks with one of these. Nothing is contacted until you test or use it.")}
    >
      <Failure error={models.error} retry={models.refetch} />
      {models.isPending && <Loading />}
      {models.data?.map(
        (model) => model.source !== "local" && <ModelRow key={model.name} model={model} models={models.data} />,
      )}
      {adding ? (
        <ModelForm onClose={() => setAdding(false)} />
      ) : (
        <Button icon={Plus} onClick={() => setAdding(true)}>
          {t("Add a model")}
        </Button>
      )}
      {!!models.data?.length && <ModelRoles models={models.data} />}
      <div role="group" aria-label={t("On this machine")} className="space-y-3 pt-4">
        <h3 className="font-serif text-xl">{t("On this machine")}</h3>
        <LocalModel brief />
      </div>
    </Section>
  );
}

function abilities(model: Model, models: Model[]): string {
  if (model.kind === "embedding") return t("Embeddings");
  const fallbacks = model.fallbacks.map((name) => displayName(models, name)).join(t(", then "));
  const facts = [
    t("{{amount}} tokens", { amount: model.context_window.toLocaleString(locale) }),
    model.supports_vision && t("sees images"),
    model.supports_thinking && t("thinks"),
    fallbacks && t("falls back on {{fallbacks}}", { fallbacks }),
  ];
  return facts.filter(Boolean).join(" · ");
}

function ModelRow({ model, models }: { model: Model; models: Model[] }) {
  const { name, display_name, base_url, source } = model;
  const [editing, setEditing] = useState(false);
  const test = useMutation({ mutationFn: () => testModel(name) });
  if (editing) return <ModelForm existing={model} onClose={() => setEditing(false)} />;
  return (
    <div role="group" aria-label={display_name} className="space-y-3 rounded-xl border bg-card px-4 py-3">
      <div className="flex items-center gap-1">
        <div className="min-w-0 flex-1">
          <div className="truncate font-medium">{display_name}</div>
          <div className="text-xs wrap-anywhere text-soft">
            {[model.model, base_url, SOURCES[source]].filter(Boolean).join(" · ")}
          </div>
          <div className="text-xs wrap-anywhere text-soft">{abilities(model, models)}</div>
        </div>
        <Button tone="quiet" busy={test.isPending} onClick={() => test.mutate()}>
          {t("Test")}
        </Button>
        {source === "page" && (
          <>
            <IconButton
              label={t("Change")}
              icon={Pencil}
              onClick={() => {
                test.reset();
                setEditing(true);
              }}
            />
            <Confirm
              title={t("Remove this model?")}
              description={t(
                "“{{display_name}}” and its key will be forgotten, and it will leave its roles and all fallbacks. Threads that used it stay.",
                { display_name },
              )}
              verb={t("Remove")}
              onConfirm={() => deleteModel(name)}
            >
              <IconButton label={t("Remove")} icon={Trash2} />
            </Confirm>
          </>
        )}
      </div>
      {model.fault && <Notice tone="bad">{model.fault}</Notice>}
      <TestOutcome result={test.data} />
      <Failure error={test.error} />
    </div>
  );
}
