import { t } from "@/i18n";
import { Lines } from "@/ui/Lines";
import { Segments } from "@/ui/Segments";
import type { Draft } from "./policies";

interface Props {
  /** What the mode `public` is called here. */
  widest: string;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

export function PolicyFields({ widest, draft, onChange }: Props) {
  const modes = [
    { value: "public", label: widest },
    { value: "allowlist", label: t("Listed hosts") },
    { value: "none", label: t("Nothing") },
  ] as const;
  return (
    <div className="space-y-3">
      <Segments
        label={t("Commands may reach")}
        value={draft.mode}
        options={modes}
        onChange={(mode) => onChange({ ...draft, mode })}
      />
      {draft.mode === "allowlist" && (
        <Lines
          rows={3}
          label={t("Allowed hosts")}
          hint={t("One a line. *.example.com stands for its subdomains, and example.com:443 for one port.")}
          placeholder={t("None yet. Such as pypi.org")}
          value={draft.hosts}
          onChange={(event) => onChange({ ...draft, hosts: event.target.value })}
        />
      )}
    </div>
  );
}
