import { useMutation } from "@tanstack/react-query";
import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "@/api/types";
import { splitHosts } from "@/features/network/policies";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Lines } from "@/ui/Lines";
import { Failure } from "@/ui/Notice";
import { saveGrants } from "./programs";

interface Draft {
  hosts: string;
  /** The server never sends a value back, so an empty one of a saved secret keeps it. */
  secrets: { name: string; value: string; saved: boolean }[];
}

function bodyOf({ hosts, secrets }: Draft): Schemas["SetGrants"] {
  const filled = secrets.filter(({ name, value }) => name.trim() || value);
  const named = new Map(filled.map(({ name, value }) => [name.trim(), value || null]));
  if (named.size < filled.length) throw new Error(t("Two secrets have the same name."));
  if (filled.some(({ name, value, saved }) => !saved && !(name.trim() && value))) {
    throw new Error(t("A new secret needs a name and a value."));
  }
  return { hosts: splitHosts(hosts), secrets: Object.fromEntries(named) };
}

export function Grants({ program, grants }: { program: string; grants: Schemas["ProgramGrants"] }) {
  const [edited, setEdited] = useState<Draft>();
  const draft = edited ?? {
    hosts: grants.hosts.join("\n"),
    secrets: grants.secrets.map((name) => ({ name, value: "", saved: true })),
  };
  const { hosts, secrets } = draft;
  const change = (changes: Partial<Draft>) => setEdited({ ...draft, ...changes });
  const save = useMutation({
    mutationFn: async (sent: Draft) => saveGrants(program, bodyOf(sent)),
    onSuccess: (_, sent) => setEdited((latest) => (latest === sent ? undefined : latest)),
  });
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(draft);
      }}
    >
      <Lines
        rows={3}
        label={t("Hosts")}
        hint={t("Those that this program may reach, one a line.")}
        placeholder="api.example.com"
        value={hosts}
        onChange={(event) => change({ hosts: event.target.value })}
      />
      <div role="group" aria-label={t("Secrets")} className="space-y-1.5">
        <p className="text-sm font-medium">{t("Secrets")}</p>
        {secrets.map((secret, at) => (
          <div key={at} className="flex items-center gap-2">
            <input
              aria-label={t("Name of secret {{at}}", { at: at + 1 })}
              className="field font-mono"
              placeholder="API_KEY"
              autoFocus={!secret.saved}
              autoComplete="off"
              spellCheck={false}
              readOnly={secret.saved}
              value={secret.name}
              onChange={({ target }) => change({ secrets: secrets.with(at, { ...secret, name: target.value }) })}
            />
            <input
              aria-label={t("Value of secret {{at}}", { at: at + 1 })}
              type="password"
              className="field"
              placeholder={secret.saved ? t("Unchanged") : t("Value")}
              autoComplete="new-password"
              value={secret.value}
              onChange={({ target }) => change({ secrets: secrets.with(at, { ...secret, value: target.value }) })}
            />
            <IconButton
              label={t("Remove secret {{at}}", { at: at + 1 })}
              icon={Trash2}
              onClick={() => change({ secrets: secrets.toSpliced(at, 1) })}
            />
          </div>
        ))}
        <p className="text-xs text-soft">{t("It gets them as environment variables. They are masked in its logs.")}</p>
      </div>
      <Failure error={save.error} />
      <div className="flex flex-wrap items-center gap-2">
        <Button icon={Plus} onClick={() => change({ secrets: [...secrets, { name: "", value: "", saved: false }] })}>
          {t("Add a secret")}
        </Button>
        <Button type="submit" tone="primary" disabled={!edited} busy={save.isPending}>
          {t("Save access")}
        </Button>
        <span role="status" className="text-sm text-soft">
          {save.isSuccess && !edited && t("Saved.")}
        </span>
      </div>
    </form>
  );
}
