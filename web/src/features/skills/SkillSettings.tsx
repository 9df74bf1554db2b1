import { useMutation } from "@tanstack/react-query";
import { Plus, Upload } from "lucide-react";
import { useRef, useState } from "react";
import { hasStatus } from "@/api/client";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { SkillEditor } from "./SkillEditor";
import { SkillRow } from "./SkillRow";
import { installZip, useSkills } from "./skills";
import { search } from "./text";

const GROUPS = [
  { category: "custom", title: t("Yours") },
  { category: "public", title: t("Public") },
];
const SEARCHABLE_FROM = 12;

export function SkillSettings() {
  const skills = useSkills();
  const picker = useRef<HTMLInputElement>(null);
  const [adding, setAdding] = useState(false);
  const [query, setQuery] = useState("");
  const install = useMutation({
    mutationFn: ({ zip, replace }: { zip: File; replace: boolean }) => installZip(zip, replace),
  });
  const all = skills.data ?? [];
  const shown = search(all, query);
  return (
    <Section
      title={t("Skills")}
      lead={t(
        "A skill is instructions and scripts for one kind of task. The agent loads one when it fits, or when your message starts with its /name.",
      )}
    >
      <div className="flex flex-wrap gap-2">
        <Button icon={Plus} disabled={adding} onClick={() => setAdding(true)}>
          {t("New skill")}
        </Button>
        <Button icon={Upload} busy={install.isPending} onClick={() => picker.current?.click()}>
          {t("Install a zip")}
        </Button>
        <input
          ref={picker}
          type="file"
          accept=".skill,.zip"
          hidden
          onChange={({ target }) => {
            if (target.files?.[0]) install.mutate({ zip: target.files[0], replace: false });
            target.value = "";
          }}
        />
        {(all.length >= SEARCHABLE_FROM || query) && (
          <input
            type="search"
            aria-label={t("Search skills")}
            placeholder={t("Search")}
            className="field min-w-32 flex-1 basis-0 py-1.5"
            value={query}
            onChange={(event) => setQuery(event.target.value)}
          />
        )}
      </div>
      {install.data && <Notice tone="good">{install.data.message}</Notice>}
      {install.isError && hasStatus(install.error, 409) ? (
        <Notice
          action={
            <Button onClick={() => install.mutate({ ...install.variables, replace: true })}>{t("Replace")}</Button>
          }
        >
          {install.error.message}
        </Notice>
      ) : (
        <Failure error={install.error} />
      )}
      {adding && <SkillEditor onClose={() => setAdding(false)} />}
      <Failure error={skills.error} retry={skills.refetch} />
      {skills.isPending && <Loading />}
      {query && shown.length === 0 && (
        <p className="text-sm text-soft">{t("No skill has that in its name or description.")}</p>
      )}
      {GROUPS.map(({ category, title }) => {
        const group = shown.filter((skill) => skill.category === category);
        if (group.length === 0) return null;
        return (
          <div key={category} className="space-y-2 pt-3">
            <h3 className="font-serif text-xl">{title}</h3>
            <ul aria-label={title} className="divide-y rounded-xl border bg-card">
              {group.map((skill, at) => (
                // Folders that cannot load may share a name.
                <SkillRow key={skill.error ? `${skill.name} ${at}` : skill.name} skill={skill} />
              ))}
            </ul>
          </div>
        );
      })}
    </Section>
  );
}
