import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { ChevronLeft, ChevronRight, ExternalLink } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { Page } from "@/app/Page";
import { Markdown } from "@/features/markdown/Markdown";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { IconButton, LINK_BUTTON } from "@/ui/Button";
import { MEMORY } from "./memory";

const route = getRouteApi("/documents/$documentId");

export function DocumentPage() {
  const params = { path: { document_id: route.useParams().documentId }, query: route.useSearch() };
  const navigate = route.useNavigate();
  const read = useQuery({
    queryKey: [MEMORY, "document", params],
    queryFn: () => unwrap(api.GET("/api/memory/documents/{document_id}/text", { params })),
    placeholderData: keepPreviousData,
  });
  const turnTo = (page: number) => () => void navigate({ search: { page } });
  return (
    <Page title={read.data?.document.name}>
      <Answer to={read}>
        {({ document, page, last_page: last, text }) => (
          <div className="space-y-4">
            <div className="flex items-center gap-1 border-b pb-3 text-sm">
              <IconButton
                label={t("Previous page")}
                icon={ChevronLeft}
                disabled={page === 1}
                onClick={turnTo(page - 1)}
              />
              <span role="status">
                {document.pages
                  ? t("Page {{page}} of {{last}}", { page, last })
                  : t("Part {{page}} of {{last}}", { page, last })}
              </span>
              <IconButton
                label={t("Next page")}
                icon={ChevronRight}
                disabled={page === last}
                onClick={turnTo(page + 1)}
              />
              <a
                href={`/api/memory/documents/${document.document_id}/content#page=${page}`}
                target="_blank"
                rel="noreferrer"
                className={`${LINK_BUTTON} ml-auto`}
              >
                <ExternalLink size={15} aria-hidden />
                {t("Open the file")}
              </a>
            </div>
            <Markdown text={text} />
          </div>
        )}
      </Answer>
    </Page>
  );
}
