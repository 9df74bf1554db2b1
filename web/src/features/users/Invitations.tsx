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
import { changed, PEOPLE, ROLE_OPTIONS, ROLES, type Role } from "./users";

const withdraw = (invitation_id: string) =>
  changed(unwrap(api.DELETE("/api/invitations/{invitation_id}", { params: { path: { invitation_id } } })));

export function Invitations() {
  const list = useQuery({ queryKey: [PEOPLE, "invitations"], queryFn: () => unwrap(api.GET("/api/invitations")) });
  const [role, setRole] = useState<Role>("member");
  const [made, setMade] = useState<Schemas["NewInvitation"]>();
  async function invite(field: (name: string) => string) {
    const body = { email: field("invited").trim() || null, role };
    setMade(await changed(unwrap(api.POST("/api/invitations", { body }))));
  }
  return (
    <>
      <Heading>{t("Invitations")}</Heading>
      <Form verb={t("Make a link")} tone="plain" onSubmit={invite}>
        <div className="grid gap-3 sm:grid-cols-[2fr_1fr]">
          <Field
            label={t("Address to invite")}
            hint={t("Leave it empty to let whoever has the link choose.")}
            name="invited"
            inputMode="email"
          />
          <Select label={t("Invite as")} value={role} options={ROLE_OPTIONS} onChange={setRole} />
        </div>
      </Form>
      {made && list.data?.invitations.some(({ id }) => id === made.id) && (
        <ShownOnce
          note={t("Send this link yourself. It works once, within a week, and is not shown again.")}
          secret={location.origin + made.path}
          copy={t("Copy the link")}
        />
      )}
      <Failure error={list.error} retry={list.refetch} />
      {list.data?.invitations.map(({ id, email, role, expires_at }) => (
        <Row
          key={id}
          name={email ?? t("Anyone with the link")}
          facts={[ROLES[role], t("Expires {{date}}", { date: day(expires_at) })]}
        >
          <Confirm
            title={t("Withdraw this invitation?")}
            description={t("Its link will stop working.")}
            verb={t("Withdraw")}
            onConfirm={() => withdraw(id)}
          >
            <IconButton label={t("Withdraw")} icon={Trash2} />
          </Confirm>
        </Row>
      ))}
    </>
  );
}
