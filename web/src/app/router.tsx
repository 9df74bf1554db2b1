import { createRootRoute, createRoute, createRouter, lazyRouteComponent } from "@tanstack/react-router";
import { preloadMarkdown } from "@/features/markdown/Markdown";
import { NewThreadPage } from "@/features/threads/NewThreadPage";
import { t } from "@/i18n";
import { DeadEnd } from "./DeadEnd";
import { Shell } from "./Shell";

const root = createRootRoute({ component: Shell });
const getParentRoute = () => root;
const text = (value: unknown) => (typeof value === "string" || typeof value === "number" ? String(value) : undefined);

const start = createRoute({ getParentRoute, path: "/", component: NewThreadPage });
const thread = createRoute({
  getParentRoute,
  path: "/threads/$threadId",
  component: lazyRouteComponent(() => import("@/features/threads/ThreadPage"), "ThreadPage"),
  loader: preloadMarkdown,
  remountDeps: ({ params }) => params.threadId,
});
const settings = createRoute({
  getParentRoute,
  path: "/settings",
  component: lazyRouteComponent(() => import("./SettingsPage"), "SettingsPage"),
});
const settingsTab = createRoute({
  getParentRoute: () => settings,
  path: "$tab",
  validateSearch: (search): { show?: string; fact?: string } => ({ show: text(search.show), fact: text(search.fact) }),
});
const activity = createRoute({
  getParentRoute,
  path: "/activity",
  component: lazyRouteComponent(() => import("@/features/monitor/ActivityPage"), "ActivityPage"),
});
const timeline = createRoute({
  getParentRoute,
  path: "/threads/$threadId/timeline",
  component: lazyRouteComponent(() => import("@/features/monitor/TimelinePage"), "TimelinePage"),
  validateSearch: (search): { run?: string } => ({ run: text(search.run) }),
});
const schedules = createRoute({
  getParentRoute,
  path: "/schedules",
  component: lazyRouteComponent(() => import("@/features/schedules/SchedulesPage"), "SchedulesPage"),
});
const knowledge = createRoute({
  getParentRoute,
  path: "/documents/$documentId",
  component: lazyRouteComponent(() => import("@/features/memory/DocumentPage"), "DocumentPage"),
  validateSearch: (search): { page?: number; passage?: string } => ({
    page: Number(search.page) || undefined,
    passage: text(search.passage),
  }),
});
const shared = createRoute({
  getParentRoute,
  path: "/shared",
  component: lazyRouteComponent(() => import("@/features/sharing/SharedPage"), "SharedPage"),
});
const workflows = createRoute({
  getParentRoute,
  path: "/workflows",
  component: lazyRouteComponent(() => import("@/features/workflows/WorkflowsPage"), "WorkflowsPage"),
});
const workflow = createRoute({
  getParentRoute,
  path: "/workflows/$name",
  component: lazyRouteComponent(() => import("@/features/workflows/WorkflowPage"), "WorkflowPage"),
  remountDeps: ({ params }) => params.name,
});
const newWorkflow = createRoute({
  getParentRoute,
  path: "/new-workflow",
  component: lazyRouteComponent(() => import("@/features/workflows/WorkflowPage"), "NewWorkflowPage"),
});

export const router = createRouter({
  routeTree: root.addChildren([
    start,
    thread,
    timeline,
    activity,
    schedules,
    knowledge,
    shared,
    workflows,
    workflow,
    newWorkflow,
    settings.addChildren([settingsTab]),
  ]),
  defaultPreload: "intent",
  defaultNotFoundComponent: () => <DeadEnd title={t("No such page")}>{t("Nothing lives at this address.")}</DeadEnd>,
  defaultErrorComponent: ({ error }) => (
    <DeadEnd title={t("This page could not be shown")}>
      {error instanceof Error && error.message} {t("Your threads are safe; reload to try again.")}
    </DeadEnd>
  ),
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
