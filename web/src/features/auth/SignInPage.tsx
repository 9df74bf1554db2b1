import { useState } from "react";
import { t } from "@/i18n";
import { CopyButton } from "@/ui/CopyButton";
import { Field } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { logIn, signIn } from "./account";
import { Doorway } from "./Doorway";
import { Form } from "@/ui/Form";

export function SignInPage() {
  const [expired, setExpired] = useState(new URLSearchParams(location.search).get("signin") === "expired");
  return (
    <Doorway title={t("Sign in to Brocket")}>
      {expired && <Notice tone="bad">{t("That link has been used or has expired.")}</Notice>}
      <div className="space-y-5" onSubmit={() => setExpired(false)}>
        <Form verb={t("Sign in")} wide onSubmit={(field) => logIn(field("email"), field("password"))}>
          <Field label={t("Email")} name="email" inputMode="email" autoComplete="username" autoFocus required />
          <Field
            label={t("Password")}
            hint={t("If you have forgotten it, an admin can set a new one.")}
            name="password"
            type="password"
            autoComplete="current-password"
            required
          />
        </Form>
        <div className="space-y-3 border-t pt-5">
          <p className="text-sm text-soft">
            {t("If you run this server, open the link that it printed when it first started. For a fresh one, run:")}
          </p>
          <div className="flex items-center justify-between rounded-lg border bg-side py-1 pr-1 pl-3">
            <code className="text-sm">brocket link</code>
            <CopyButton text="brocket link" label={t("Copy the command")} />
          </div>
          <Form verb={t("Use the token")} tone="plain" wide onSubmit={(field) => signIn(field("token").trim())}>
            <Field
              label={t("Link or token")}
              hint={t("Paste the link, or the value of BROCKET_ADMIN_TOKEN.")}
              name="token"
              type="password"
              required
            />
          </Form>
        </div>
      </div>
    </Doorway>
  );
}
