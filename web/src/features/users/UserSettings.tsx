import { useMutation } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { ACCOUNT_KEY, api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { useAccount } from "@/features/auth/account";
import { Form } from "@/ui/Form";
import { NewPassword } from "@/features/auth/NewPassword";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Field } from "@/ui/Field";
import { Failure, Loading } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Select } from "@/ui/Select";
import { Invitations } from "./Invitations";
import { CARD, Row } from "@/ui/Row";
import { day } from "@/ui/dates";
import { changed, ROLE_OPTIONS, ROLES, useUsers, type Account, type Role } from "./users";

export function UserSettings() {
  const { data, error, isPending, refetch } = useUsers();
  const [adding, setAdding] = useState(false);
  return (
    <Section
      title={t("Users")}
      lead={t("Each user has their own threads, files, memory and skills. Admins also change the server's settings.")}
    >
      <Failure error={error} retry={refetch} />
      {isPending && <Loading />}
      {data?.users.map((user) => (
        <UserRow key={user.id} user={user} />
      ))}
      {adding ? (
        <AddUser onClose={() => setAdding(false)} />
      ) : (
        <Button icon={Plus} onClick={() => setAdding(true)}>
          {t("Add a user")}
        </Button>
      )}
      <Invitations />
    </Section>
  );
}

function AddUser({ onClose }: { onClose: () => void }) {
  const [role, setRole] = useState<Role>("member");
  async function add(field: (name: string) => string) {
    await changed(
      unwrap(api.POST("/api/users", { body: { email: field("email"), password: field("password"), role } })),
    );
    onClose();
  }
  return (
    <div role="group" aria-label={t("Add a user")} className={CARD}>
      <Form verb={t("Add the user")} onSubmit={add} onCancel={onClose}>
        <Field label={t("Email")} name="email" inputMode="email" autoFocus required />
        <NewPassword label={t("Password")} />
        <Select label={t("Role")} value={role} options={ROLE_OPTIONS} onChange={setRole} />
      </Form>
    </div>
  );
}

function UserRow({ user }: { user: Account }) {
  const { email, disabled, first_admin, signed_in_at } = user;
  const isMe = useAccount().data?.id === user.id;
  const [editing, setEditing] = useState(false);
  const params = { path: { user_id: user.id } };
  async function change(body: Schemas["ChangeUser"]) {
    await unwrap(api.PATCH("/api/users/{user_id}", { params, body }));
    await changed(queryClient.invalidateQueries({ queryKey: ACCOUNT_KEY }));
  }
  const quick = useMutation({ mutationFn: change });
  const facts = [
    ROLES[user.role],
    isMe && t("You"),
    disabled && t("Account disabled"),
    signed_in_at ? t("Last signed in {{date}}", { date: day(signed_in_at) }) : t("Has not signed in"),
  ];
  return (
    <>
      <Row name={email} facts={facts}>
        {!(isMe && first_admin) && (
          <IconButton label={t("Change")} icon={Pencil} aria-expanded={editing} onClick={() => setEditing(!editing)} />
        )}
        {!first_admin && !isMe && (
          <Confirm
            title={t("Delete this user?")}
            description={t("{{email}} and all their threads, files, memory and schedules will be gone for good.", {
              email,
            })}
            verb={t("Delete")}
            onConfirm={() => changed(unwrap(api.DELETE("/api/users/{user_id}", { params })))}
          >
            <IconButton label={t("Delete")} icon={Trash2} />
          </Confirm>
        )}
      </Row>
      {editing && (
        <div role="group" aria-label={t("Change {{name}}", { name: email })} className={`${CARD} ml-4 space-y-4`}>
          {!first_admin && (
            <div className="flex flex-wrap items-end gap-2">
              <div className="min-w-40 flex-1">
                <Select
                  label={t("Role")}
                  value={user.role}
                  options={ROLE_OPTIONS}
                  onChange={(role) => quick.mutate({ role })}
                />
              </div>
              {!isMe && (
                <Button onClick={() => quick.mutate({ disabled: !disabled })}>
                  {disabled ? t("Enable the account") : t("Disable the account")}
                </Button>
              )}
            </div>
          )}
          <Failure error={quick.error} />
          {!isMe && (
            <Form
              verb={t("Set the password")}
              tone="plain"
              done={t("The password is set, and their sessions have ended.")}
              onSubmit={(field) => change({ password: field("password") })}
            >
              <NewPassword label={t("New password")} />
            </Form>
          )}
        </div>
      )}
    </>
  );
}
