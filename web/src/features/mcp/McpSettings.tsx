import { ClipboardPaste, Plus } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { count } from "@/ui/count";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Sentence } from "@/ui/Sentence";
import { PasteForm } from "./PasteForm";
import { ServerForm } from "./ServerForm";
import { ServerRow } from "./ServerRow";
import { useServers } from "./servers";

export function McpSettings() {
  const servers = useServers();
  const [form, setForm] = useState<"add" | "paste">();
  const [pasted, setPasted] = useState<Schemas["ImportedMcp"]>();
  function show(next: typeof form, outcome?: typeof pasted) {
    setForm(next);
    setPasted(outcome);
  }
  return (
    <Section
      title={t("MCP servers")}
      lead={t(
        "Their tools are offered in every user's conversations. A command runs on this server, outside the sandbox, so add only what you trust.",
      )}
    >
      <Failure error={servers.error} retry={servers.refetch} />
      {servers.isPending && <Loading />}
      {servers.data?.map((server) => (
        <ServerRow key={server.name} server={server} />
      ))}
      {pasted && (
        <Notice tone="good">
          {pasted.skills.length > 0
            ? t("Saved {{servers}} and your choice for {{skills}}.", {
                servers: count(pasted.servers.length, "server"),
                skills: count(pasted.skills.length, "skill"),
              })
            : t("Saved {{servers}}.", { servers: count(pasted.servers.length, "server") })}
          {pasted.warnings.map((warning) => (
            <p key={warning} className="text-soft">
              <Sentence text={warning} />
            </p>
          ))}
        </Notice>
      )}
      {form === "add" && <ServerForm taken={servers.data?.map(({ name }) => name)} onClose={() => show(undefined)} />}
      {form === "paste" && <PasteForm onClose={(outcome) => show(undefined, outcome)} />}
      {!form && (
        <div className="flex flex-wrap gap-2">
          <Button icon={Plus} onClick={() => show("add")}>
            {t("Add a server")}
          </Button>
          <Button icon={ClipboardPaste} onClick={() => show("paste")}>
            {t("Paste settings")}
          </Button>
        </div>
      )}
    </Section>
  );
}
