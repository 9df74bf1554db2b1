import { t } from "@/i18n";
import { Field } from "@/ui/Field";

export const NewPassword = ({ label, autoFocus }: { label: string; autoFocus?: boolean }) => (
  <Field
    label={label}
    hint={t("At least 8 characters.")}
    name="password"
    type="password"
    autoComplete="new-password"
    minLength={8}
    autoFocus={autoFocus}
    required
  />
);
