import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Form } from "@/ui/Form";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Field } from "@/ui/Field";
import { Failure } from "@/ui/Notice";
import { Select } from "@/ui/Select";
import { day } from "@/ui/dates";
import { Heading } from "@/ui/Section";
import { Row } from "@/ui/Row";
import { ShownOnce } from "./ShownOnce";
import { changed, PEOPLE } from "./users";

const LIFETIMES = [
  { value: "", label: t("Until it is revoked") },
  ...["30", "90", "365"].map((days) => ({ value: days, label: t("For {{days}} days", { days }) })),
];

const revoke = (key_id: string) =>
  changed(unwrap(api.DELETE("/api/account/keys/{key_id}", { params: { path: { key_id } } })));

export function PersonalKeys() {
  const list = useQuery({ queryKey: [PEOPLE, "keys"], queryFn: () => unwrap(api.GET("/api/account/keys")) });
  const [days, setDays] = useState("");
  const [made, setMade] = useState<Schemas["NewPersonalKey"]>();
  async function add(field: (name: string) => string) {
    const body = { name: field("name"), expires_in_days: Number(days) || null };
    setMade(await changed(unwrap(api.POST("/api/account/keys", { body }))));
  }
  return (
    <>
      <Heading>{t("API keys")}</Heading>
      <p className="text-sm text-soft">{t("A key lets a script or an SDK do all that you can.")}</p>
      <Form verb={t("Make a key")} tone="plain" onSubmit={add}>
        <div className="grid gap-3 sm:grid-cols-[2fr_1fr]">
          <Field label={t("What it is for")} name="name" maxLength={100} required />
          <Select label={t("It works")} value={days} options={LIFETIMES} onChange={setDays} />
        </div>
      </Form>
      {made && list.data?.keys.some(({ id }) => id === made.id) && (
        <ShownOnce note={t("Copy the key now. It is not shown again.")} secret={made.key} copy={t("Copy the key")} />
      )}
      <Failure error={list.error} retry={list.refetch} />
      {list.data?.keys.map(({ id, name, created_at, expires_at, used_at }) => (
        <Row
          key={id}
          name={name}
          facts={[
            t("Made {{date}}", { date: day(created_at) }),
            used_at ? t("Last used {{date}}", { date: day(used_at) }) : t("Never used"),
            expires_at && t("Expires {{date}}", { date: day(expires_at) }),
          ]}
        >
          <Confirm
            title={t("Revoke this key?")}
            description={t("Whatever uses “{{name}}” will be refused.", { name })}
            verb={t("Revoke")}
            onConfirm={() => revoke(id)}
          >
            <IconButton label={t("Revoke")} icon={Trash2} />
          </Confirm>
        </Row>
      ))}
    </>
  );
}
