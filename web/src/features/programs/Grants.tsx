import { useMutation } from "@tanstack/react-query";
import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "@/api/types";
import { HostList } from "@/features/network/HostList";
import { splitHosts } from "@/features/network/policies";
import { Button, IconButton } from "@/ui/Button";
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
  if (named.size < filled.length) throw new Error("Two secrets have the same name.");
  if (filled.some(({ name, value, saved }) => !saved && !(name.trim() && value))) {
    throw new Error("A new secret needs a name and a value.");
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
      <HostList
        label="Hosts"
        hint="Those that this program may reach, one a line."
        placeholder="api.example.com"
        value={hosts}
        onChange={(hosts) => change({ hosts })}
      />
      <div role="group" aria-label="Secrets" className="space-y-1.5">
        <p className="text-sm font-medium">Secrets</p>
        {secrets.map((secret, at) => (
          <div key={at} className="flex items-center gap-2">
            <input
              aria-label={`Name of secret ${at + 1}`}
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
              aria-label={`Value of secret ${at + 1}`}
              type="password"
              className="field"
              placeholder={secret.saved ? "Unchanged" : "Value"}
              autoComplete="new-password"
              value={secret.value}
              onChange={({ target }) => change({ secrets: secrets.with(at, { ...secret, value: target.value }) })}
            />
            <IconButton
              label={`Remove secret ${at + 1}`}
              icon={Trash2}
              onClick={() => change({ secrets: secrets.toSpliced(at, 1) })}
            />
          </div>
        ))}
        <p className="text-xs text-soft">It gets them as environment variables. They are masked in its logs.</p>
      </div>
      <Failure error={save.error} />
      <div className="flex flex-wrap items-center gap-2">
        <Button icon={Plus} onClick={() => change({ secrets: [...secrets, { name: "", value: "", saved: false }] })}>
          Add a secret
        </Button>
        <Button type="submit" tone="primary" disabled={!edited} busy={save.isPending}>
          Save access
        </Button>
        <span role="status" className="text-sm text-soft">
          {save.isSuccess && !edited && "Saved."}
        </span>
      </div>
    </form>
  );
}
