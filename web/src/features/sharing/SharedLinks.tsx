import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { CopyButton } from "@/ui/CopyButton";
import { moment } from "@/ui/dates";
import { Confirm } from "@/ui/dialogs";
import { Row } from "@/ui/Row";
import { Heading } from "@/ui/Section";
import { linkOf, revoke, SHARES } from "./shares";

export function SharedLinks() {
  const { data } = useQuery({ queryKey: [SHARES], queryFn: () => unwrap(api.GET("/api/shares")) });
  if (!data?.length) return null;
  return (
    <>
      <Heading>{t("Shared threads")}</Heading>
      {data.map(({ thread_id, title, token, shared_at }) => (
        <Row
          key={thread_id}
          name={title || t("Untitled thread")}
          facts={[t("As of {{date}}", { date: moment(shared_at) })]}
        >
          <CopyButton text={linkOf(token)} label={t("Copy the link")} />
          <Confirm
            title={t("Revoke the link")}
            description={t("Its link will stop working.")}
            verb={t("Revoke")}
            onConfirm={() => revoke(thread_id)}
          >
            <IconButton label={t("Revoke the link")} icon={Trash2} />
          </Confirm>
        </Row>
      ))}
    </>
  );
}
