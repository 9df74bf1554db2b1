import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { t } from "@/i18n";
import { Field } from "@/ui/Field";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { useAccount } from "./account";
import { Doorway } from "./Doorway";
import { Form } from "@/ui/Form";
import { NewPassword } from "@/features/auth/NewPassword";

export function InvitationPage({ token }: { token: string }) {
  const signedIn = Boolean(useAccount().data);
  const { data, error, isPending } = useQuery({
    queryKey: ["invitation", token],
    queryFn: () => unwrap(api.POST("/api/auth/invitation", { body: { token } })),
    staleTime: Infinity,
  });
  async function accept(field: (name: string) => string) {
    await unwrap(api.POST("/api/auth/signup", { body: { token, email: field("email"), password: field("password") } }));
    location.replace("/");
  }
  return (
    <Doorway title={t("Join Brocket")}>
      {isPending && <Loading />}
      <Failure error={error} />
      {data && (
        <>
          <p className="text-soft">
            {data.role === "admin" ? t("You are invited as an admin.") : t("You are invited as a member.")}
          </p>
          {signedIn && <Notice>{t("You are signed in already. Joining switches to the new account.")}</Notice>}
          <Form verb={t("Create my account")} wide onSubmit={accept}>
            <Field
              label={t("Email")}
              name="email"
              inputMode="email"
              autoComplete="username"
              defaultValue={data.email ?? ""}
              readOnly={Boolean(data.email)}
              autoFocus={!data.email}
              required
            />
            <NewPassword label={t("Choose a password")} autoFocus={Boolean(data.email)} />
          </Form>
        </>
      )}
      <a href="/" className="text-sm text-soft underline">
        {t("I have an account")}
      </a>
    </Doorway>
  );
}
