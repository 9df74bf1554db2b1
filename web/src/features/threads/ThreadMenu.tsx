import * as Menu from "@radix-ui/react-dropdown-menu";
import { useNavigate, useParams } from "@tanstack/react-router";
import { Archive, ChartGantt, Download, Ellipsis, Link2, Pencil, Pin, Trash2, type LucideIcon } from "lucide-react";
import { useRef, useState } from "react";
import { ShareDialog } from "@/features/sharing/ShareDialog";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { MENU, MENU_ITEM } from "@/ui/Choice";
import { Confirm } from "@/ui/dialogs";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Overlay";
import { arrangeThread, deleteThread, refreshThreads, type ThreadSummary } from "./threads";

interface Props {
  thread: ThreadSummary;
  label: string;
  className: string;
  onNavigate?: () => void;
}

export function ThreadMenu({ thread, label, className, onNavigate }: Props) {
  const { thread_id: threadId, pinned, archived } = thread;
  const title = thread.title || t("Untitled thread");
  const navigate = useNavigate();
  const isOpen = useParams({ strict: false }).threadId === threadId;
  const [dialog, setDialog] = useState<"rename" | "share" | "delete" | Error>();
  const trigger = useRef<HTMLButtonElement>(null);
  // It is performed once the focus is back on the button, to which a dialog then returns it.
  const chosen = useRef<() => unknown>(null);
  const close = () => setDialog(undefined);

  const save = (format: string) => () =>
    Object.assign(document.createElement("a"), {
      href: `/api/threads/${encodeURIComponent(threadId)}/export?format=${format}`,
      download: "",
    }).click();
  const items: [string, LucideIcon, () => unknown][] = [
    [t("Rename"), Pencil, () => setDialog("rename")],
    [pinned ? t("Unpin") : t("Pin"), Pin, () => arrangeThread(threadId, { pinned: !pinned }).catch(setDialog)],
    [
      archived ? t("Unarchive") : t("Archive"),
      Archive,
      () => arrangeThread(threadId, { archived: !archived }).catch(setDialog),
    ],
    [t("Share"), Link2, () => setDialog("share")],
    [
      t("Timeline"),
      ChartGantt,
      () => navigate({ to: "/threads/$threadId/timeline", params: { threadId } }).then(onNavigate),
    ],
    [t("Export as Markdown"), Download, save("markdown")],
    [t("Export as JSON"), Download, save("json")],
    [t("Delete"), Trash2, () => setDialog("delete")],
  ];

  async function remove() {
    await deleteThread(threadId);
    if (isOpen) await navigate({ to: "/" });
    await refreshThreads();
  }

  function perform(event: Event) {
    if (!chosen.current) return;
    event.preventDefault();
    trigger.current?.focus();
    chosen.current();
    chosen.current = null;
  }

  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={trigger} label={label} icon={Ellipsis} className={className} />
        </Menu.Trigger>
        <Menu.Portal>
          <Menu.Content align="start" sideOffset={4} collisionPadding={8} onCloseAutoFocus={perform} className={MENU}>
            {items.map(([name, Icon, act]) => (
              <Menu.Item key={name} onSelect={() => (chosen.current = act)} className={MENU_ITEM}>
                <Icon size={15} className="text-soft" aria-hidden />
                {name}
              </Menu.Item>
            ))}
          </Menu.Content>
        </Menu.Portal>
      </Menu.Root>
      {dialog === "rename" && (
        <Panel title={t("Rename the thread")} onClose={close}>
          <Form
            verb={t("Rename")}
            onCancel={close}
            onSubmit={(field) => arrangeThread(threadId, { title: field("title") }).then(close)}
          >
            <Field label={t("Title")} name="title" defaultValue={thread.title ?? ""} maxLength={500} required />
          </Form>
        </Panel>
      )}
      {dialog === "share" && <ShareDialog threadId={threadId} onClose={close} />}
      {dialog === "delete" && (
        <Confirm
          title={t("Delete this thread?")}
          description={t("“{{title}}” and all its files will be gone for good.", { title })}
          verb={t("Delete")}
          onConfirm={remove}
          onClose={close}
        />
      )}
      {dialog instanceof Error && (
        <Panel title={t("The thread was not changed")} onClose={close}>
          <Failure error={dialog} />
        </Panel>
      )}
    </>
  );
}
