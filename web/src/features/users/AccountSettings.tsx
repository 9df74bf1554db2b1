import { useQuery } from "@tanstack/react-query";
import { Download, LogOut, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { leave } from "@/features/auth/account";
import { Form } from "@/ui/Form";
import { NewPassword } from "@/features/auth/NewPassword";
import { SharedLinks } from "@/features/sharing/SharedLinks";
import { t } from "@/i18n";
import { Button, LINK_BUTTON } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Field } from "@/ui/Field";
import { Failure, Loading } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { CARD, Row } from "@/ui/Row";
import { day } from "@/ui/dates";
import { Heading } from "@/ui/Section";
import { PersonalKeys } from "./PersonalKeys";
import { changed, PEOPLE, ROLES, type Account } from "./users";

export function AccountSettings() {
  const { data, error, isPending, refetch } = useQuery({
    queryKey: [PEOPLE, "own"],
    queryFn: () => unwrap(api.GET("/api/account")),
  });
  return (
    <Section title={t("Account")} lead={t("How you sign in, and what Brocket keeps of yours.")}>
      <Failure error={error} retry={refetch} />
      {isPending && <Loading />}
      {data && (
        <>
          <Row name={data.email} facts={[ROLES[data.role], t("Joined {{date}}", { date: day(data.created_at) })]}>
            <Confirm
              title={t("Sign out everywhere?")}
              description={t("Every browser is signed out, this one too. Your API keys go on working.")}
              verb={t("Sign out everywhere")}
              onConfirm={() => unwrap(api.DELETE("/api/account/sessions")).then(leave)}
            >
              <Button tone="quiet" icon={LogOut}>
                {t("Sign out everywhere")}
              </Button>
            </Confirm>
          </Row>
          <Password account={data} />
          <PersonalKeys />
          <SharedLinks />
          <OwnData account={data} />
        </>
      )}
    </Section>
  );
}

const CurrentPassword = () => (
  <Field label={t("Current password")} name="current" type="password" autoComplete="current-password" required />
);

function Password({ account }: { account: Account }) {
  function change(field: (name: string) => string) {
    const body = { current_password: field("current"), new_password: field("password") };
    return changed(unwrap(api.PUT("/api/account/password", { body })));
  }
  return (
    <>
      <Heading>{t("Password")}</Heading>
      {!account.has_password && (
        <p className="text-sm text-soft">
          {t("With a password you can sign in as “{{email}}”, and need no link.", { email: account.email })}
        </p>
      )}
      <Form
        verb={t("Set the password")}
        tone="plain"
        done={t("The password is set, and your other sessions have ended.")}
        onSubmit={change}
      >
        {/* Tells a password manager whose password this is. */}
        <input hidden readOnly autoComplete="username" value={account.email} />
        <div className="grid gap-3 sm:grid-cols-2">
          {account.has_password && <CurrentPassword />}
          <NewPassword label={t("New password")} />
        </div>
      </Form>
    </>
  );
}

function OwnData({ account: { email, first_admin, has_password } }: { account: Account }) {
  const [deleting, setDeleting] = useState(false);
  const remove = (field: (name: string) => string) =>
    unwrap(api.DELETE("/api/account", { body: { email: field("email"), password: field("current") } })).then(leave);
  return (
    <>
      <Heading>{t("Your data")}</Heading>
      <p className="text-sm text-soft">
        {t("The export is a zip of your threads and their files, memory, documents, skills, agents and schedules.")}
      </p>
      <div className="flex flex-wrap gap-2">
        <a href="/api/account/export" download className={LINK_BUTTON}>
          <Download size={15} aria-hidden />
          {t("Export everything")}
        </a>
        <Button icon={Trash2} aria-expanded={deleting} onClick={() => setDeleting(!deleting)}>
          {t("Delete everything")}
        </Button>
      </div>
      {deleting && (
        <div role="group" aria-label={t("Delete everything")} className={`${CARD} border-bad/30`}>
          <Form verb={t("Delete for good")} tone="danger" onSubmit={remove} onCancel={() => setDeleting(false)}>
            <p className="text-sm">
              {first_admin
                ? t("All of that is deleted, and cannot be brought back. The first admin's account stays, empty.")
                : t("All of that is deleted with your account, and cannot be brought back.")}
            </p>
            <Field label={t("Type “{{email}}” to confirm", { email })} name="email" autoFocus required />
            {has_password && <CurrentPassword />}
          </Form>
        </div>
      )}
    </>
  );
}
