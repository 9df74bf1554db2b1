import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { t } from "@/i18n";
import { Field } from "@/ui/Field";
import { Fold } from "@/ui/Fold";
import { Lines } from "@/ui/Lines";
import { Segments } from "@/ui/Segments";
import { draftOf, settingsOf, type Draft } from "./draft";
import { FormCard } from "./FormCard";
import { saveServer, type Server } from "./servers";

const TYPES = [
  { value: "stdio", label: t("Command") },
  { value: "http", label: "HTTP" },
  { value: "sse", label: "SSE" },
] as const;
const SECRETS = t("$NAME reads Brocket's environment, and *** keeps a saved value.");
const SECONDS = { type: "number", min: 0.1, max: 3600, step: "any" };

interface Props {
  /** The server to change. Without it, the form adds one under a name that is not `taken`. */
  existing?: Server;
  taken?: string[];
  onClose: () => void;
}

export function ServerForm({ existing, taken, onClose }: Props) {
  const [before] = useState(existing?.config ?? {});
  const [name, setName] = useState(existing?.name ?? "");
  const [draft, setDraft] = useState(() => draftOf(before));
  const save = useMutation({
    async mutationFn() {
      if (/^[\s.]*$/.test(name)) throw new Error(t("Give the server a name."));
      if (taken?.includes(name.trim())) throw new Error(t("There is a server of that name already."));
      await saveServer(name.trim(), settingsOf(draft, before));
    },
    onSuccess: onClose,
  });
  const bind = (key: Exclude<keyof Draft, "type">) => ({
    value: draft[key],
    onChange: (event: { target: { value: string } }) => setDraft({ ...draft, [key]: event.target.value }),
  });

  return (
    <FormCard label={existing ? t("Change {{name}}", { name }) : t("Add a server")} save={save} onCancel={onClose}>
      {existing ? (
        <h3 className="font-medium wrap-anywhere">{name}</h3>
      ) : (
        <Field label={t("Name")} required autoFocus value={name} onChange={(event) => setName(event.target.value)} />
      )}
      <Segments
        label={t("Type")}
        value={draft.type}
        options={TYPES}
        onChange={(type) => setDraft({ ...draft, type })}
      />
      {draft.type === "stdio" ? (
        <>
          <Field label={t("Program")} required placeholder="npx" {...bind("command")} />
          <Lines label={t("Arguments")} hint={t("One a line, with no quotes.")} {...bind("args")} />
          <Lines
            label={t("Environment")}
            hint={t("NAME=value, one a line. It gets only these, PATH and HOME. {{secrets}}", { secrets: SECRETS })}
            {...bind("env")}
          />
        </>
      ) : (
        <>
          <Field label="URL" required placeholder="https://example.com/mcp" {...bind("url")} />
          <Lines
            label={t("Headers")}
            hint={t("Name: value, one a line. {{secrets}}", { secrets: SECRETS })}
            {...bind("headers")}
          />
          <Fold summary={t("OAuth client credentials")} suggestOpen={!!before.oauth}>
            <div className="grid gap-4 sm:grid-cols-2">
              <Field label={t("Token URL")} {...bind("token_url")} />
              <Field label={t("Scope")} {...bind("scope")} />
              <Field label={t("Client ID")} {...bind("client_id")} />
              <Field
                label={t("Client secret")}
                type="password"
                autoComplete="new-password"
                {...bind("client_secret")}
              />
            </div>
          </Fold>
        </>
      )}
      <Field
        label={t("Description")}
        hint={t("It helps the agent to find this server's tools.")}
        {...bind("description")}
      />
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label={t("Seconds to connect")} placeholder="30" {...SECONDS} {...bind("session_init_timeout")} />
        <Field label={t("Seconds for a call")} placeholder="300" {...SECONDS} {...bind("tool_call_timeout")} />
      </div>
    </FormCard>
  );
}
