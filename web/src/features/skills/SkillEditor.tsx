import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { saveSkill, useSkills } from "./skills";
import { nameIn } from "./text";

const TEMPLATE = `---
name: my-skill
description: What it does, and when the agent should use it.
---

# Steps

1. 
`;
const FILES_SHOWN = 12;

interface Props {
  existing?: Schemas["SkillDetail"];
  onClose: () => void;
}

/** Writes a SKILL.md. Its `name` says which skill is saved, so another name makes another skill. */
export function SkillEditor({ existing, onClose }: Props) {
  const [content, setContent] = useState(existing?.content ?? TEMPLATE);
  const { data: skills = [] } = useSkills();
  const name = nameIn(content);
  const isOwn = !!existing?.editable && name === existing.name;
  const save = useMutation({
    async mutationFn() {
      if (!name) throw new Error(t("Give it a `name`, between two lines of `---` at the top."));
      if (!isOwn && skills.some((skill) => skill.editable && skill.name === name))
        throw new Error(
          t("You already have a skill called “{{name}}”. Edit that one, or choose another name.", { name }),
        );
      await saveSkill(name, content);
    },
    onSuccess: onClose,
  });
  const files = existing?.files.filter((path) => path !== "SKILL.md") ?? [];
  const listed =
    files.slice(0, FILES_SHOWN).join(", ") +
    (files.length > FILES_SHOWN ? t(", and {{amount}} more", { amount: files.length - FILES_SHOWN }) : "");
  return (
    <div className="space-y-2">
      <textarea
        aria-label="SKILL.md"
        autoFocus={!existing}
        spellCheck={false}
        autoCapitalize="off"
        rows={16}
        className="field block font-mono sm:text-[0.8125rem]"
        value={content}
        onChange={(event) => setContent(event.target.value)}
      />
      {listed && <p className="text-xs wrap-anywhere text-soft">{t("Its other files: {{listed}}.", { listed })}</p>}
      {existing && !isOwn && (
        <p className="text-xs text-soft">
          {t("Saving makes a new skill of your own from this text alone.")}
          {listed && t(" To take the other files along, export the skill and install the zip.")}
        </p>
      )}
      <Failure error={save.error} />
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>{t("Cancel")}</Button>
        <Button
          tone="primary"
          busy={save.isPending}
          disabled={content === existing?.content}
          onClick={() => save.mutate()}
        >
          {existing && !isOwn ? t("Save as your own") : t("Save")}
        </Button>
      </div>
    </div>
  );
}
