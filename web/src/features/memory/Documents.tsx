import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { BookOpen, Trash2, Users } from "lucide-react";
import { api, fetchRaw, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { useIsAdmin } from "@/features/auth/account";
import { formatSize } from "@/features/files/names";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { ICON_BUTTON, IconButton } from "@/ui/Button";
import { count } from "@/ui/count";
import { day } from "@/ui/dates";
import { Confirm } from "@/ui/dialogs";
import { FileButton } from "@/ui/FileButton";
import { Failure, Notice } from "@/ui/Notice";
import { Row } from "@/ui/Row";
import { MEMORY, refreshMemory } from "./memory";

const ONE = "/api/memory/documents/{document_id}";

/** One that is refused holds up no other. Gives the causes. */
async function addAll(files: File[], limit: number): Promise<string[]> {
  const refusals: string[] = [];
  for (const file of files) {
    const body = new FormData();
    body.append("files", file);
    if (file.size > limit) {
      refusals.push(
        t("“{{name}}” is {{size}}, and a file may be {{limit}} at most.", {
          name: file.name,
          size: formatSize(file.size),
          limit: formatSize(limit),
        }),
      );
    } else {
      await fetchRaw("/api/memory/documents", { method: "POST", body }).then(refreshMemory, (error: Error) =>
        refusals.push(`${file.name}: ${error.message}`),
      );
    }
  }
  return refusals;
}

export function Documents() {
  const list = useQuery({ queryKey: [MEMORY, "documents"], queryFn: () => unwrap(api.GET("/api/memory/documents")) });
  const add = useMutation({ mutationFn: (files: File[]) => addAll(files, list.data?.max_size ?? Infinity) });
  return (
    <>
      <p className="text-sm text-soft">
        {t("PDF, Word, Excel, PowerPoint and text files. The agent finds them in any thread, and cites their pages.")}
      </p>
      <FileButton label={t("Add documents")} multiple busy={add.isPending} onChoose={add.mutate} />
      {add.data?.map((refusal, at) => (
        <Notice key={at} tone="bad">
          {refusal}
        </Notice>
      ))}
      <Answer to={list}>
        {({ documents }) => documents.map((it) => <DocumentRow key={it.document_id} document={it} />)}
      </Answer>
    </>
  );
}

function DocumentRow({ document }: { document: Schemas["KnowledgeDocument"] }) {
  const { document_id, name, size, pages, unread_pages, published, created_at } = document;
  const admin = useIsAdmin();
  const params = { path: { document_id } };
  const publish = useMutation({
    mutationFn: () => unwrap(api.PATCH(ONE, { params, body: { published: !published } })),
    onSuccess: refreshMemory,
  });
  const facts = [
    published && t("Published to everyone"),
    pages && count(pages, "page"),
    unread_pages > 0 && t("Pages with no readable text: {{amount}}", { amount: unread_pages }),
    formatSize(size),
    day(created_at),
  ];
  return (
    <>
      <Row name={name} facts={facts}>
        <Link
          to="/documents/$documentId"
          params={{ documentId: document_id }}
          aria-label={t("Read")}
          title={t("Read")}
          className={ICON_BUTTON}
        >
          <BookOpen size={16} aria-hidden />
        </Link>
        {admin && (
          <IconButton
            label={t("Publish to everyone")}
            icon={Users}
            aria-pressed={published}
            className="aria-pressed:text-accent"
            onClick={() => publish.mutate()}
          />
        )}
        {(admin || !published) && (
          <Confirm
            title={t("Delete this document?")}
            description={name}
            verb={t("Delete")}
            onConfirm={() => unwrap(api.DELETE(ONE, { params })).then(refreshMemory)}
          >
            <IconButton label={t("Delete")} icon={Trash2} />
          </Confirm>
        )}
      </Row>
      <Failure error={publish.error} />
    </>
  );
}
