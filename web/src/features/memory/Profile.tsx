import { api, unwrap } from "@/api/client";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { refreshMemory, useFacts } from "./memory";
import { LIST, Remembered } from "./Remembered";

const SECTIONS = [
  ["workContext", t("Work")],
  ["personalContext", t("Personal")],
  ["topOfMind", t("On your mind")],
  ["recentMonths", t("Recent months")],
  ["earlierContext", t("Before that")],
  ["longTermBackground", t("Background")],
] as const;

export function Profile() {
  return (
    <Answer to={useFacts()}>
      {({ user, history }) => (
        <ul aria-label={t("Profile")} className={LIST}>
          {SECTIONS.map(([section, label]) => {
            const written = { ...user, ...history }[section];
            const save = (summary: string) =>
              unwrap(
                api.PUT("/api/memory/profile/{section}", { params: { path: { section } }, body: { summary } }),
              ).then(refreshMemory);
            return (
              <li key={section} className="py-2.5 pr-2 pl-4">
                <h3 className="font-medium">{label}</h3>
                <Remembered
                  label={t("Summary")}
                  text={written?.summary ?? ""}
                  at={written?.updatedAt ?? ""}
                  saidIn={written?.saidIn}
                  history={written?.history}
                  onSave={save}
                />
              </li>
            );
          })}
        </ul>
      )}
    </Answer>
  );
}
