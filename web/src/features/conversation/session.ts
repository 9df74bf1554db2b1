import { hasStatus, isTransient } from "@/api/client";
import type { Decision, HumanMessage, Run, Schemas } from "@/api/types";
import { t } from "@/i18n";
import { fromValues, reduce, type Conversation } from "./reducer";
import * as requests from "./requests";
import { recallSteering, rememberSteering } from "./steering";
import { backOff, followRun } from "./stream";

export interface View {
  loaded: boolean;
  /** Why the thread cannot be shown. */
  failure: Error | null;
  connected: boolean;
  conversation: Conversation;
  /** Where each message sits in the thread's tree, by message id. */
  places: ReadonlyMap<string, Schemas["MessagePlace"]>;
  /** A fork that no message follows yet, as after a regeneration that was stopped. */
  lastFork?: Fork;
  /** The checkpoint on show, when it is not the thread's newest. */
  branch: string | null;
  run: Run | null;
  queue: Run[];
  /** The thread's latest runs, newest first. */
  recent: Run[];
  /** Messages sent to steer a run. They count as waiting until the conversation has them. */
  steering: HumanMessage[];
  /** Why an idle thread is not finished. */
  halt: Halt | null;
}

export type Fork = Pick<Schemas["MessagePlace"], "branches" | "branch">;

export type Halt =
  | { kind: "approval"; interrupt: Schemas["Interrupt"] }
  | { kind: "failed"; run: Run }
  | { kind: "paused"; stopped: boolean };

/** Tokens arrive faster than they are worth drawing. */
const FRAME_MS = 40;

/**
 * Keeps one thread's view in step with the server. One loop does it all: read the thread, follow its
 * oldest unfinished run, and start over. A fresh send, a reload and a restarted server take the same path.
 */
export class Session {
  private view: View = {
    loaded: false,
    failure: null,
    connected: true,
    conversation: fromValues({}),
    places: new Map(),
    branch: null,
    run: null,
    queue: [],
    recent: [],
    steering: [],
    halt: null,
  };
  private published = this.view;
  private frame?: ReturnType<typeof setTimeout>;
  private readonly listeners = new Set<() => void>();
  private loop = new AbortController();
  private newest?: string | null;
  /** Set when a run is queued, in case the loop has already listed the runs without it. */
  private stale = false;

  constructor(readonly threadId: string) {
    this.view.steering = recallSteering(threadId);
  }

  getView = () => this.published;

  /** The session is live for as long as it has a listener. */
  subscribe = (notify: () => void) => {
    this.listeners.add(notify);
    if (this.listeners.size === 1) this.restart(this.view.branch);
    return () => {
      this.listeners.delete(notify);
      if (this.listeners.size === 0) this.loop.abort();
    };
  };

  /** Picks up what another tab or client has done. */
  refresh = () => {
    if (!this.view.run || this.view.failure) this.restart(this.view.branch);
  };

  showBranch = (checkpoint: string) => this.restart(checkpoint === this.newest ? null : checkpoint);

  showNewest = () => this.restart(null);

  /** During a run, the message waits its turn. */
  send = (message: HumanMessage) => this.start({ input: { messages: [message] } });

  edit = (messageId: string, message: HumanMessage) =>
    this.start({ input: { messages: [message] }, checkpoint_id: this.before(messageId) });

  /** A workflow's turn has no model's reply to write again, so the workflow is run once more. */
  regenerate = (messageId: string) => {
    const reply = this.view.conversation.values.messages.find(({ id }) => id === messageId);
    return reply?.type === "ai" && reply.name === "workflow"
      ? this.start({ assistant_id: "workflow", input: reply.tool_calls[0]?.args })
      : this.start({ checkpoint_id: this.before(messageId) });
  };

  /** Under the interrupt's id, so that a page that is behind cannot approve a call that it has not shown. */
  decide = (interruptId: string, decisions: Decision[]) =>
    this.start({ command: { resume: { [interruptId]: { decisions } } } }, true);

  carryOn = () => this.start({}, true);

  compact = () => requests.compactThread(this.threadId).finally(this.refresh);

  /** A run can fail before its input is stored, and then the input has to be sent again. */
  retry = (run: Run) => {
    const { input, checkpoint_id } = run.kwargs;
    // A workflow that has failed is over, so it starts anew. The run that failed may be one that answered its question.
    const turn = this.view.recent.find(({ kwargs }) => kwargs.input)?.kwargs.input;
    if (typeof turn === "object" && turn && "workflow" in turn) {
      return this.start({ assistant_id: "workflow", input: turn });
    }
    return unseen(this.view.conversation.values, requests.inputOf(run)).length > 0
      ? this.start({ input, checkpoint_id })
      : this.start({});
  };

  steer = async (message: HumanMessage) => {
    const { run } = this.view;
    if (!run) return this.send(message);
    try {
      await requests.steerRun(run, message);
      this.set({ steering: [...this.view.steering, message] });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      await this.send(message);
    }
  };

  forgetSteering = (message: HumanMessage) =>
    this.set({ steering: this.view.steering.filter(({ id }) => id !== message.id) });

  stop = async () => {
    if (!this.view.run) return;
    await requests.cancelRun(this.view.run, "interrupt").catch((error: unknown) => {
      // It ended by itself in the meantime.
      if (!hasStatus(error, 404)) throw error;
    });
  };

  withdraw = async (run: Run) => {
    await requests.cancelRun(run, "rollback");
    this.set({ queue: this.view.queue.filter(({ run_id }) => run_id !== run.run_id) });
  };

  private before(messageId: string): string {
    const place = this.view.places.get(messageId);
    if (!place) throw new Error(t("This message is no longer in the thread. Reload the page."));
    return place.parent_checkpoint_id;
  }

  private async start(request: requests.RunRequest, goesOn = false): Promise<void> {
    const run = await requests.startRun(this.threadId, { checkpoint_id: this.view.branch, ...request }, goesOn);
    const { run: current, queue, recent } = this.view;
    if (!current) {
      // An edit is not shown until its branch has been read, or it would flash up under the old one.
      this.set({ halt: null, recent: [run, ...recent], ...(!run.kwargs.checkpoint_id && { run }) });
      this.restart(null, run);
    } else if (![current, ...queue].some(({ run_id }) => run_id === run.run_id)) {
      this.set({ queue: [...queue, run] });
      this.stale = true;
    }
  }

  private restart(branch: string | null, run?: Run) {
    this.loop.abort();
    this.loop = new AbortController();
    if (this.listeners.size > 0) void this.keepUp(this.loop.signal, branch, run);
  }

  private async keepUp(signal: AbortSignal, branch: string | null, started?: Run) {
    const set = (changes: Partial<View>) => void (signal.aborted || this.set(changes));
    for (let failures = 0; !signal.aborted; started = undefined) {
      try {
        if (started) {
          const from = started.kwargs.checkpoint_id;
          const base = from && { conversation: fromValues((await requests.fetchState(this.threadId, from)).values) };
          set({ ...base, run: started, branch: null });
        } else {
          this.stale = false;
          const view = await this.read(branch);
          if (this.stale) continue;
          // Once read, a steering message is part of its branch, and must not look unread on another.
          const steering = unseen(view.conversation.values, this.view.steering);
          // Nothing stored says why another model answered, so that outlasts its run.
          const fallback = view.run || view.branch ? null : this.view.conversation.fallback;
          set({
            ...view,
            conversation: { ...view.conversation, fallback },
            steering,
            loaded: true,
            connected: true,
            failure: null,
          });
        }
        if (signal.aborted || !this.view.run) return;
        branch = null;
        failures = 0;
        await followRun(this.view.run, signal, {
          onEvent: (event) => set({ conversation: reduce(this.view.conversation, event) }),
          onConnection: (connected) => set({ connected }),
        });
      } catch (error) {
        if (!isTransient(error)) return set({ failure: error as Error });
        set({ connected: false });
        await backOff(failures++);
      }
    }
  }

  private async read(wanted: string | null) {
    // Runs first: if none is active then, the state read afterwards holds all that they did.
    const runs = (await requests.fetchRuns(this.threadId)).filter(
      (run) => !isRefusedDecision(run) && !isPastCompaction(run),
    );
    const active = runs.filter(requests.isActive).reverse();
    const run = active.find(({ status }) => status === "running") ?? active[0] ?? null;
    const branch = run ? null : wanted;
    // A run from an older checkpoint is replayed over that checkpoint, since it may not be the head yet.
    const checkpoint = run ? run.kwargs.checkpoint_id : branch;
    const [state, outline] = await Promise.all([
      requests.fetchState(this.threadId, checkpoint),
      requests.fetchOutline(this.threadId, checkpoint),
    ]);
    if (!checkpoint) this.newest = state.checkpoint_id;
    return {
      conversation: fromValues(state.values),
      places: new Map(outline.messages.map((place) => [place.message_id, place])),
      lastFork: outline,
      branch,
      run,
      queue: active.filter((other) => other !== run),
      recent: runs,
      halt: run ? null : haltOf(state, branch ? undefined : runs[0]),
    };
  }

  private set(changes: Partial<View>) {
    this.view = { ...this.view, ...changes };
    if (changes.steering) rememberSteering(this.threadId, changes.steering);
    this.frame ??= setTimeout(() => {
      this.frame = undefined;
      this.published = this.view;
      this.listeners.forEach((notify) => notify());
    }, FRAME_MS);
  }
}

/** An answer to a question that was answered elsewhere changes nothing, and the thread shows what came of the other. */
const isRefusedDecision = (run: Run) => !!run.kwargs.command && run.error?.error === "InvalidInput";

/** However it ended, the turn stands as the run before it left it. */
const isPastCompaction = (run: Run) => requests.isCompaction(run) && !requests.isActive(run);

function haltOf(state: Schemas["ThreadState"], last: Run | undefined): Halt | null {
  const [interrupt] = state.interrupts;
  if (last?.error && !interrupt) return { kind: "failed", run: last };
  if (interrupt) return { kind: "approval", interrupt };
  return state.next.length > 0 ? { kind: "paused", stopped: last?.status === "interrupted" } : null;
}

/** Those of `messages` that the conversation does not hold. */
export function unseen(values: Conversation["values"], messages: HumanMessage[]): HumanMessage[] {
  return messages.filter((message) => !values.messages.some(({ id }) => id === message.id));
}
