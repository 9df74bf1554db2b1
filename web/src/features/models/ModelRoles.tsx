import { useMutation } from "@tanstack/react-query";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Failure } from "@/ui/Notice";
import { Select } from "@/ui/Select";
import { setRole, useRoles, type Model } from "./models";

type Role = Schemas["ModelRole"];

const ROLES: { role: Role; label: string; hint: string; none?: string }[] = [
  { role: "default", label: t("Default model"), hint: t("For a run that names no model") },
  { role: "fast", label: t("Fast model"), hint: t("For titles, summaries and suggestions"), none: t("None") },
  {
    role: "embedding",
    label: t("Embedding model"),
    hint: t("Searches memory by meaning"),
    none: t("The built-in one"),
  },
];

export function ModelRoles({ models }: { models: Model[] }) {
  const roles = useRoles();
  const change = useMutation({ mutationFn: ([role, name]: [Role, string]) => setRole(role, name || null) });
  const held = roles.data;
  if (!held) return <Failure error={roles.error} retry={roles.refetch} />;
  return (
    <div role="group" aria-label={t("Roles")} className="space-y-3 pt-4">
      <h3 className="font-serif text-xl">{t("Roles")}</h3>
      <div className="grid gap-4 sm:grid-cols-3">
        {ROLES.map(({ role, label, hint, none }) => {
          const fit = models.filter(({ kind }) => (kind === "embedding") === (role === "embedding"));
          const options = fit.map(({ name, display_name }) => ({ value: name, label: display_name }));
          const isFixed = held.fixed.includes(role);
          const pending = change.isPending && change.variables[0] === role ? change.variables[1] : undefined;
          return (
            <Select
              key={role}
              label={label}
              value={pending ?? held[role] ?? ""}
              options={none ? [{ value: "", label: none }, ...options] : options}
              disabled={isFixed || fit.length === 0}
              hint={isFixed ? t("Set in config.yaml") : hint}
              onChange={(name) => change.mutate([role, name])}
            />
          );
        })}
      </div>
      <Failure error={change.error} />
    </div>
  );
}
