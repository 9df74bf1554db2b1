import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { useUsers } from "@/features/users/users";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { moment } from "@/ui/dates";
import { Row } from "@/ui/Row";
import { Heading } from "@/ui/Section";

export function FeedbackReport() {
  const report = useQuery({ queryKey: ["feedback"], queryFn: () => unwrap(api.GET("/api/feedback")) });
  const users = useUsers().data?.users;
  return (
    <>
      <Heading>{t("Feedback on answers")}</Heading>
      <Answer to={report}>
        {({ positive, negative, feedback }) => (
          <>
            <p className="text-sm text-soft">
              {t("{{positive}} good and {{negative}} bad, in all.", { positive, negative })}
            </p>
            {feedback.map(
              ({ feedback_id, comment, rating, user_id, created_at }) =>
                comment && (
                  <Row
                    key={feedback_id}
                    name={comment}
                    facts={[
                      rating > 0 ? t("Good answer") : t("Bad answer"),
                      users?.find(({ id }) => id === user_id)?.email,
                      moment(created_at),
                    ]}
                  />
                ),
            )}
          </>
        )}
      </Answer>
    </>
  );
}
