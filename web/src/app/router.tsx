import { createRootRoute, createRoute, createRouter, lazyRouteComponent } from "@tanstack/react-router";
import { NewThreadPage } from "@/features/threads/NewThreadPage";
import { t } from "@/i18n";
import { DeadEnd } from "./DeadEnd";
import { Shell } from "./Shell";

const root = createRootRoute({ component: Shell });
const getParentRoute = () => root;

const start = createRoute({ getParentRoute, path: "/", component: NewThreadPage });
const thread = createRoute({
  getParentRoute,
  path: "/threads/$threadId",
  component: lazyRouteComponent(() => import("@/features/threads/ThreadPage"), "ThreadPage"),
  remountDeps: ({ params }) => params.threadId,
});
const settings = createRoute({
  getParentRoute,
  path: "/settings",
  component: lazyRouteComponent(() => import("./SettingsPage"), "SettingsPage"),
});
const settingsTab = createRoute({ getParentRoute: () => settings, path: "$tab" });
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
  routeTree: root.addChildren([start, thread, workflows, workflow, newWorkflow, settings.addChildren([settingsTab])]),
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
