import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Lines } from "@/ui/Lines";
import { FormCard } from "./FormCard";
import { importServers } from "./servers";

export function PasteForm({ onClose }: { onClose: (outcome?: Schemas["ImportedMcp"]) => void }) {
  const [text, setText] = useState("");
  const save = useMutation({ mutationFn: () => importServers(text), onSuccess: (outcome) => onClose(outcome) });
  return (
    <FormCard label={t("Paste settings")} save={save} onCancel={() => onClose()}>
      <Lines
        label={t("Settings as JSON")}
        hint={t(
          "DeerFlow's extensions_config.json, or the servers of Claude Desktop, Cursor or VS Code. A server replaces the one that has its name.",
        )}
        placeholder={'{"mcpServers": {"name": {"command": "npx", "args": ["…"]}}}'}
        rows={6}
        required
        autoFocus
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
    </FormCard>
  );
}
