import { useMutation } from "@tanstack/react-query";
import { useSearch } from "@tanstack/react-router";
import { Pin, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Failure, Notice } from "@/ui/Notice";
import { changeFact, refreshMemory, useFacts } from "./memory";
import { LIST, Remembered } from "./Remembered";

const PAGE = 50;

export function Facts() {
  const named = useSearch({ strict: false }).fact;
  const [shown, setShown] = useState(PAGE);
  const rank = ({ id, pinned }: Schemas["Fact"]) => (id === named ? 0 : pinned ? 1 : 2);
  const add = (field: (name: string) => string) =>
    unwrap(api.POST("/api/memory/facts", { body: { content: field("content"), confidence: 1 } })).then(refreshMemory);
  return (
    <>
      <Form verb={t("Remember")} tone="plain" onSubmit={add}>
        <Field
          label={t("A new fact")}
          name="content"
          hint={t("A pinned fact is given with every question, and no model changes it.")}
          required
        />
      </Form>
      <Answer to={useFacts()}>
        {({ facts }) => (
          <>
            {named && !facts.some(({ id }) => id === named) && (
              <Notice>{t("That fact has since been deleted.")}</Notice>
            )}
            {facts.length === 0 ? (
              <Notice>{t("Facts about you are learnt from what you say, and will be listed here.")}</Notice>
            ) : (
              <ul aria-label={t("Facts")} className={LIST}>
                {facts
                  .toReversed()
                  .sort((a, b) => rank(a) - rank(b))
                  .slice(0, shown)
                  .map((fact) => (
                    <FactRow key={fact.id} fact={fact} named={fact.id === named} />
                  ))}
              </ul>
            )}
            {facts.length > shown && <Button onClick={() => setShown(shown + PAGE)}>{t("Show more")}</Button>}
          </>
        )}
      </Answer>
    </>
  );
}

function FactRow({ fact, named }: { fact: Schemas["Fact"]; named: boolean }) {
  const { id, content, pinned = false, agent } = fact;
  const pin = useMutation({ mutationFn: () => changeFact(id, { pinned: !pinned }) });
  return (
    <li aria-current={named || undefined} className="py-2.5 pr-2 pl-4 aria-[current]:bg-accent/5">
      <Remembered
        label={t("Fact")}
        text={content}
        at={fact.updatedAt ?? fact.createdAt ?? ""}
        saidIn={fact.saidIn}
        history={fact.history}
        facts={[fact.category, agent && t("Only for {{agent}}", { agent })]}
        onSave={(content) => changeFact(id, { content })}
      >
        <IconButton
          label={t("Pin")}
          icon={Pin}
          aria-pressed={pinned}
          className="aria-pressed:text-accent aria-pressed:*:fill-accent"
          onClick={() => pin.mutate()}
        />
        <Confirm
          title={t("Forget this fact?")}
          description={t(
            "“{{content}}” goes for good. A message in which you said it is still recalled, until you forget that under Conversations.",
            { content },
          )}
          verb={t("Forget")}
          onConfirm={() =>
            unwrap(api.DELETE("/api/memory/facts/{fact_id}", { params: { path: { fact_id: id } } })).then(refreshMemory)
          }
        >
          <IconButton label={t("Forget")} icon={Trash2} />
        </Confirm>
      </Remembered>
      <Failure error={pin.error} />
    </li>
  );
}
