import { useNavigate, useParams } from "@tanstack/react-router";
import { Trash2 } from "lucide-react";
import { TopBar } from "@/app/TopBar";
import { setText, useDraft } from "@/features/composer/drafts";
import { t } from "@/i18n";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Failure, Loading } from "@/ui/Notice";
import { Editor } from "./Editor";
import { Generate } from "./Generate";
import { RunForm } from "./RunForm";
import { SaveForm } from "./SaveForm";
import { Steps } from "./Steps";
import { deleteWorkflow, useVerdict, useWorkflow, type WorkflowFile } from "./workflows";

const STARTER = `description: Counts the words of a text.
inputs:
  text:
    description: What to count
steps:
  - id: count
    agent: text-stats
    input:
      text: \${{ inputs.text }}
`;

export const NewWorkflowPage = () => <Workbench />;

export function WorkflowPage() {
  const { name } = useParams({ from: "/workflows/$name" });
  const { data, error, refetch } = useWorkflow(name);
  if (data) return <Workbench saved={data} />;
  return (
    <>
      <TopBar title={name} />
      <div className="mx-auto w-full max-w-2xl p-4">
        {error ? <Failure error={error} retry={refetch} /> : <Loading />}
      </div>
    </>
  );
}

function Workbench({ saved }: { saved?: WorkflowFile }) {
  const navigate = useNavigate();
  // Edits outlast a run, a reload and a look at another page. An empty draft means none, so each has a mark in front.
  const draftKey = `/workflows/${saved?.name ?? ""}`;
  const draft = useDraft(draftKey).text;
  const original = saved?.text ?? STARTER;
  const text = draft ? draft.slice(1) : original;
  const edit = (edited: string) => setText(draftKey, edited === original ? "" : `*${edited}`);
  const isEdited = text !== original;

  const checked = useVerdict(text);
  const outline = checked.verdict?.outline;
  const isValid = checked.isCurrent && !!outline;

  async function remove(name: string) {
    await deleteWorkflow(name);
    edit(original);
    await navigate({ to: "/workflows" });
  }

  return (
    <>
      <TopBar title={saved?.name ?? t("New workflow")}>
        {saved && !saved.builtin && (
          <Confirm
            title={t("Delete this workflow?")}
            description={t("“{{name}}” will be gone for good. The threads of its runs stay.", { name: saved.name })}
            verb={t("Delete")}
            onConfirm={() => remove(saved.name)}
          >
            <IconButton label={t("Delete workflow")} icon={Trash2} />
          </Confirm>
        )}
      </TopBar>
      <div className="@container relative overflow-y-auto">
        <div className="mx-auto grid max-w-6xl grid-cols-1 gap-8 px-4 pt-1 pb-16 @3xl:grid-cols-[minmax(0,1fr)_20rem]">
          <div className="space-y-4">
            {!saved && <Generate onWritten={edit} replaces={isEdited} />}
            <Editor text={text} onChange={edit} checked={checked} />
            <SaveForm saved={saved} text={text} isValid={isValid} isEdited={isEdited} draftKey={draftKey}>
              {isEdited && (
                <Confirm
                  title={t("Discard your changes?")}
                  description={t("They have not been saved.")}
                  verb={t("Discard")}
                  onConfirm={() => Promise.resolve(edit(original))}
                >
                  <Button tone="quiet">{t("Discard changes")}</Button>
                </Confirm>
              )}
            </SaveForm>
          </div>
          <div className={saved ? "space-y-6 @max-3xl:order-first" : "space-y-6"}>
            <RunForm
              inputs={outline?.inputs}
              workflow={isValid ? (saved && !isEdited ? saved.name : outline.definition) : undefined}
            />
            {outline && <Steps steps={outline.steps} />}
          </div>
        </div>
      </div>
    </>
  );
}
