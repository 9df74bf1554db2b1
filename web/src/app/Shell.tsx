import { Outlet, useLocation } from "@tanstack/react-router";
import { useRef, useState } from "react";
import { useMedia } from "@/browser/media";
import { Stored, useStored } from "@/browser/stored";
import { useAccount } from "@/features/auth/account";
import { InvitationPage } from "@/features/auth/InvitationPage";
import { SignInPage } from "@/features/auth/SignInPage";
import { Alerts } from "@/features/monitor/Alerts";
import { t } from "@/i18n";
import { Sheet } from "@/ui/dialogs";
import { Failure, Loading } from "@/ui/Notice";
import { useAction } from "./actions";
import { Commands } from "./Commands";
import { Sidebar } from "./Sidebar";
import { ToggleSidebar } from "./TopBar";

const isDocked = new Stored("localStorage", "brocket.sidebar", true);

export function Shell() {
  // A shared thread's reader has no account.
  return useLocation({ select: ({ pathname }) => pathname === "/shared" }) ? <Outlet /> : <Workspace />;
}

function Workspace() {
  const account = useAccount();
  const invitation = useLocation({ select: ({ hash }) => /^invite=(.+)/.exec(hash)?.[1] });
  const wide = useMedia("(min-width: 48rem)");
  const main = useRef<HTMLElement>(null);
  const docked = useStored(isDocked);
  const [drawn, setDrawn] = useState(false);
  const toggle = () => (wide ? isDocked.set(!docked) : setDrawn(!drawn));
  useAction("sidebar", toggle);

  if (invitation) return <InvitationPage token={invitation} />;
  if (account.data === null) return <SignInPage />;
  if (!account.data) {
    return (
      <main className="grid h-dvh place-items-center p-6">
        {account.error ? <Failure error={account.error} retry={account.refetch} /> : <Loading />}
      </main>
    );
  }
  return (
    <div className="flex h-dvh overflow-hidden">
      <a
        href="#main"
        className="fixed top-2 left-2 z-50 rounded-lg border bg-card px-3 py-2 text-sm not-focus:sr-only"
        onClick={(event) => {
          event.preventDefault();
          main.current?.focus();
        }}
      >
        {t("Skip the thread list")}
      </a>
      {wide && docked && (
        <div className="w-64 shrink-0 border-r">
          <Sidebar />
        </div>
      )}
      {!wide && drawn && (
        <Sheet title={t("Threads")} className="left-0 w-72" onClose={() => setDrawn(false)}>
          <Sidebar onNavigate={() => setDrawn(false)} />
        </Sheet>
      )}
      <main ref={main} id="main" tabIndex={-1} className="flex min-w-0 flex-1 flex-col outline-none">
        <ToggleSidebar value={toggle}>
          <Outlet />
        </ToggleSidebar>
      </main>
      <Commands />
      <Alerts />
    </div>
  );
}
