import { useMutation } from "@tanstack/react-query";
import { Download, Eye, Pencil, Trash2, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { t } from "@/i18n";
import { ICON_BUTTON, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import { SkillEditor } from "./SkillEditor";
import { deleteSkill, exportUrl, switchSkill, useSkillDetail, type Skill } from "./skills";

function facts({ overrides, dependencies, allowed_tools, priority }: Skill): string {
  const all = [
    overrides && t("Stands in for the public skill"),
    dependencies.length > 0 && t("Needs {{dependencies}}", { dependencies: dependencies.join(", ") }),
    allowed_tools &&
      t("Allows {{tools}}", {
        tools: allowed_tools.length > 0 ? t("only {{names}}", { names: allowed_tools.join(", ") }) : t("no tools"),
      }),
    priority !== 0 && t("Priority {{priority}}", { priority }),
  ];
  return all.filter(Boolean).join(" · ");
}

export function SkillRow({ skill }: { skill: Skill }) {
  const { name, description, editable, error, warnings } = skill;
  const [open, setOpen] = useState(false);
  const toggle = useMutation({ mutationFn: (enabled: boolean) => switchSkill(name, enabled) });
  const enabled = toggle.isPending ? toggle.variables : skill.enabled;
  return (
    <li aria-label={name} className="space-y-2 px-4 py-3">
      <div className="flex items-center gap-1">
        <label className="flex min-w-0 flex-1 items-center gap-2.5 font-medium">
          <input
            type="checkbox"
            role="switch"
            className="size-4 shrink-0 accent-accent"
            checked={enabled}
            disabled={!!error}
            onChange={(event) => toggle.mutate(event.target.checked)}
          />
          <span className={enabled ? "truncate" : "truncate text-soft"}>{name}</span>
        </label>
        <IconButton
          label={editable ? t("Edit") : t("View")}
          icon={editable ? Pencil : Eye}
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        />
        {!error && (
          <a
            href={exportUrl(name)}
            download={`${name}.skill`}
            aria-label={t("Export")}
            title={t("Export")}
            className={ICON_BUTTON}
          >
            <Download size={16} aria-hidden />
          </a>
        )}
        {editable && (
          <Confirm
            title={t("Delete this skill?")}
            description={t("“{{name}}” and all its files will be gone. Export it first to keep a copy.", { name })}
            verb={t("Delete")}
            onConfirm={() => deleteSkill(name)}
          >
            <IconButton label={t("Delete")} icon={Trash2} />
          </Confirm>
        )}
      </div>
      <div className="-mt-2 space-y-1 pl-6.5 wrap-anywhere text-soft">
        <p className="line-clamp-2 text-sm empty:hidden">{description}</p>
        <p className="text-xs empty:hidden">{facts(skill)}</p>
        {warnings.map((warning) => (
          <p key={warning} className="flex gap-1.5 text-xs text-warn">
            <TriangleAlert size={14} className="mt-px shrink-0" aria-hidden />
            <span>
              <Sentence text={warning} />
            </span>
          </p>
        ))}
      </div>
      {error && (
        <Notice tone="bad">
          <Sentence text={error} />
        </Notice>
      )}
      <Failure error={toggle.error} />
      {open && <Opened skill={skill} onClose={() => setOpen(false)} />}
    </li>
  );
}

function Opened({ skill, onClose }: { skill: Skill; onClose: () => void }) {
  const detail = useSkillDetail(skill);
  if (detail.isPending) return <Loading />;
  if (detail.isError) return <Failure error={detail.error} retry={detail.refetch} />;
  return <SkillEditor existing={detail.data} onClose={onClose} />;
}
