import { useNavigate } from "@tanstack/react-router";
import { Calculator, ChartColumn, PanelsTopLeft } from "lucide-react";
import { useState } from "react";
import { TopBar } from "@/app/TopBar";
import { chooseAgent, chosenAgent, LEAD } from "@/features/agents/choice";
import { Composer, type Submission } from "@/features/composer/Composer";
import { NEW_THREAD, setText } from "@/features/composer/drafts";
import { uploadAll } from "@/features/composer/uploads";
import { humanMessage, startRun } from "@/features/conversation/requests";
import { useModels } from "@/features/models/models";
import { ModelSetup } from "@/features/models/ModelSetup";
import { NewThreadNetwork } from "@/features/network/NewThreadNetwork";
import { narrowThread, UNNARROWED, type Draft } from "@/features/network/policies";
import { MemorySwitch } from "@/features/recall/MemorySwitch";
import { setRemembers } from "@/features/recall/optOut";
import { t } from "@/i18n";
import { Mark } from "@/ui/Mark";
import { Failure } from "@/ui/Notice";
import { createThread, deleteThread, refreshThreads } from "./threads";

const IDEAS = [
  { icon: ChartColumn, label: t("Chart a CSV"), text: t("Summarise the attached CSV and chart what stands out.") },
  { icon: PanelsTopLeft, label: t("Build a page"), text: t("Build a pomodoro timer as a single HTML page.") },
  {
    icon: Calculator,
    label: t("Work out a loan"),
    text: t("I borrow 250,000 over 25 years at 4.5%. Work out the monthly payment, and give me the schedule as a CSV."),
  },
];

export function NewThreadPage() {
  const models = useModels();
  const [network, setNetwork] = useState(UNNARROWED);
  const [remembers, setWish] = useState(true);
  return (
    <>
      <TopBar>
        {!!models.data?.length && (
          <div className="flex">
            <MemorySwitch on={remembers} onChange={setWish} />
            <NewThreadNetwork draft={network} onChange={setNetwork} />
          </div>
        )}
      </TopBar>
      <div className="flex flex-1 overflow-y-auto">
        <div className="m-auto w-full max-w-2xl space-y-6 px-4 pb-[12dvh]">
          {!models.data && <Failure error={models.error} retry={models.refetch} />}
          {models.data &&
            (models.data.length === 0 ? <ModelSetup /> : <Start network={network} remembers={remembers} />)}
        </div>
      </div>
    </>
  );
}

function Start({ network, remembers }: { network: Draft; remembers: boolean }) {
  const navigate = useNavigate();

  async function start({ text, files, progress }: Submission) {
    const threadId = await createThread();
    try {
      if (!remembers) await setRemembers(threadId, false);
      if (network.mode !== "public") await narrowThread(threadId, network);
      const message = humanMessage(text, await uploadAll(threadId, files, progress));
      chooseAgent(threadId, chosenAgent(NEW_THREAD));
      await startRun(threadId, { input: { messages: [message] } });
    } catch (error) {
      // The composer keeps the draft, so nothing is lost with the empty thread.
      void deleteThread(threadId).then(refreshThreads, refreshThreads);
      throw error;
    }
    void refreshThreads();
    await navigate({ to: "/threads/$threadId", params: { threadId } });
    chooseAgent(NEW_THREAD, LEAD);
  }

  return (
    <>
      <div className="flex flex-col items-center gap-3 text-center">
        <Mark className="size-14" />
        <h1 className="font-serif text-3xl sm:text-4xl">{t("What shall we work on?")}</h1>
      </div>
      <Composer draftKey={NEW_THREAD} placeholder={t("Describe a task, and attach its files")} onSubmit={start} />
      <div className="flex flex-wrap justify-center gap-2">
        {IDEAS.map(({ icon: Icon, label, text }) => (
          <button
            key={label}
            type="button"
            onClick={() => setText(NEW_THREAD, text)}
            className="flex h-9 items-center gap-2 rounded-full border px-3.5 text-sm text-soft hover:bg-wash hover:text-ink"
          >
            <Icon size={15} aria-hidden />
            {label}
          </button>
        ))}
      </div>
    </>
  );
}
