import { t } from "@/i18n";
import type { Outline } from "./workflows";

export function Steps({ steps }: Pick<Outline, "steps">) {
  return (
    <section aria-label={t("Steps")} className="space-y-2 px-1">
      <h2 className="text-sm font-medium">{t("Steps")}</h2>
      <ul className="space-y-2.5 border-l pl-3 text-sm wrap-anywhere">
        {steps.map(({ id, agent, description, depends_on }) => (
          <li key={id}>
            <span className="font-medium">{id}</span> <span className="text-soft">{description}</span>
            <p className="text-xs text-soft">
              {agent},{" "}
              {depends_on.length > 0 ? t("after {{steps}}", { steps: depends_on.join(", ") }) : t("at the start")}
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
