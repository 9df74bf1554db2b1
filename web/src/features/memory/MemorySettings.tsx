import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useNavigate, useSearch } from "@tanstack/react-router";
import { Download, Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { saveFile } from "@/browser/save";
import { decode, detectEncoding } from "@/features/files/decode";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Field } from "@/ui/Field";
import { FileButton } from "@/ui/FileButton";
import { Failure, Notice } from "@/ui/Notice";
import { Heading, Section } from "@/ui/Section";
import { Segments } from "@/ui/Segments";
import { useSettled } from "@/ui/useSettled";
import { Documents } from "./Documents";
import { Facts } from "./Facts";
import { MEMORY, refreshMemory } from "./memory";
import { Episodes, Passages } from "./Passages";
import { Profile } from "./Profile";

const TIERS = [
  { value: "facts", label: t("Facts"), Content: Facts },
  { value: "profile", label: t("Profile"), Content: Profile },
  { value: "conversations", label: t("Conversations"), Content: Episodes },
  { value: "documents", label: t("Documents"), Content: Documents },
];
const MOST_IMPORT_BYTES = 16 << 20;

export function MemorySettings() {
  const navigate = useNavigate();
  const { show } = useSearch({ strict: false });
  const tier = TIERS.find(({ value }) => value === show) ?? TIERS[0]!;
  const [typed, setTyped] = useState("");
  const query = useSettled(typed.trim());
  return (
    <Section title={t("Memory")} lead={t("What Brocket recalls when it bears on a question. Only you can see it.")}>
      <Status />
      <Field
        label={t("Search your memory")}
        type="search"
        maxLength={500}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      {typed && query ? (
        <Results query={query} onLeave={() => setTyped("")} />
      ) : (
        <>
          <Segments
            label={t("Kind of memory")}
            value={tier.value}
            options={TIERS}
            onChange={(show) => void navigate({ to: ".", search: { show } })}
          />
          <tier.Content />
        </>
      )}
      <Transfer />
    </Section>
  );
}

function Status() {
  const { data } = useQuery({
    queryKey: [MEMORY, "status"],
    queryFn: () => unwrap(api.GET("/api/memory/status")),
    refetchInterval: 5000,
  });
  if (!data) return null;
  const { pending, problem, extraction } = data;
  return (
    <>
      {problem ? (
        <Notice tone="bad">{t("Only words are searched for now. {{problem}}", { problem })}</Notice>
      ) : (
        pending > 0 && <Notice>{t("Still to be indexed by meaning: {{pending}}", { pending })}</Notice>
      )}
      {extraction.problem && (
        <Notice tone="bad">
          {t("New facts are waiting to be learnt. {{problem}}", { problem: extraction.problem })}
        </Notice>
      )}
    </>
  );
}

function Results({ query, onLeave }: { query: string; onLeave: () => void }) {
  const found = useQuery({
    queryKey: [MEMORY, "search", query],
    queryFn: () => unwrap(api.POST("/api/memory/search", { body: { query, limit: 30, all_agents: true } })),
    placeholderData: keepPreviousData,
  });
  return (
    <Answer to={found}>
      {({ results, degraded }) => (
        <>
          {degraded && <Notice>{degraded}</Notice>}
          <Passages
            passages={results.filter(({ relevant }) => relevant)}
            empty={t("Nothing matches.")}
            onLeave={onLeave}
          />
        </>
      )}
    </Answer>
  );
}

async function readExport(file: File): Promise<Schemas["MemoryImport"]> {
  if (file.size > MOST_IMPORT_BYTES)
    throw new Error(t("“{{name}}” is too large for an export of a memory.", { name: file.name }));
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return JSON.parse(decode(bytes, detectEncoding(bytes) ?? "utf-8")) as Schemas["MemoryImport"];
  } catch (cause) {
    throw new Error(t("“{{name}}” is not JSON. {{cause}}", { name: file.name, cause: (cause as Error).message }), {
      cause,
    });
  }
}

function Transfer() {
  const load = useMutation({
    mutationFn: async (file: File) => unwrap(api.POST("/api/memory/import", { body: await readExport(file) })),
    onSuccess: refreshMemory,
  });
  const save = useMutation({
    mutationFn: () => unwrap(api.GET("/api/memory/export")),
    onSuccess: (memory) =>
      saveFile("memory.json", new Blob([JSON.stringify(memory, null, 2)], { type: "application/json" })),
  });
  return (
    <>
      <Heading>{t("Import, export, forget")}</Heading>
      <p className="text-sm text-soft">
        {t("An export holds your facts and profile. One from DeerFlow can be imported too, and adds to what is here.")}
      </p>
      <div className="flex flex-wrap gap-2">
        <FileButton
          label={t("Import")}
          accept=".json,application/json"
          busy={load.isPending}
          onChoose={([file]) => file && load.mutate(file)}
        />
        <Button icon={Download} onClick={() => save.mutate()}>
          {t("Export")}
        </Button>
        <Confirm
          title={t("Forget everything?")}
          verb={t("Forget everything")}
          description={t(
            "Your facts, profile and documents go for good, and past conversations are no longer recalled or searched. The threads themselves stay.",
          )}
          onConfirm={() => unwrap(api.DELETE("/api/memory")).then(refreshMemory)}
        >
          <Button icon={Trash2}>{t("Forget everything")}</Button>
        </Confirm>
      </div>
      <Failure error={load.error ?? save.error} />
      {load.isSuccess && <Notice tone="good">{t("The file is imported.")}</Notice>}
    </>
  );
}
