//! Every metric of Brocket's own, with the service that records it. docs/observability.md lists the same.

use brocket_service::Service::{self, AgentRuntime, SandboxManager};

const REQUEST_SECONDS: &[f64] = &[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0];
const MODEL_SECONDS: &[f64] = &[0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
const RUN_SECONDS: &[f64] = &[0.5, 1.0, 2.5, 5.0, 15.0, 30.0, 60.0, 180.0, 600.0, 1800.0, 3600.0];
const PROGRAM_SECONDS: &[f64] = &[0.001, 0.01, 0.05, 0.25, 1.0, 5.0, 30.0, 300.0, 3600.0];
const TOKENS: &[f64] = &[1e3, 4e3, 8e3, 16e3, 32e3, 64e3, 128e3, 200e3, 400e3, 1e6];

pub(super) enum Kind {
    /// With labels, whose values only its service knows.
    Counter,
    /// A counter with no label. It starts at 0, since a series that starts at 1 hides an event from `increase()`.
    Count,
    Gauge,
    Histogram(&'static [f64]),
}

pub(super) struct Metric {
    pub name: &'static str,
    pub kind: Kind,
    /// `None` stands for every service.
    pub service: Option<Service>,
    pub help: &'static str,
}

const fn any(name: &'static str, kind: Kind, help: &'static str) -> Metric {
    Metric { name, kind, service: None, help }
}

const fn runtime(name: &'static str, kind: Kind, help: &'static str) -> Metric {
    Metric { name, kind, service: Some(AgentRuntime), help }
}

const fn manager(name: &'static str, kind: Kind, help: &'static str) -> Metric {
    Metric { name, kind, service: Some(SandboxManager), help }
}

pub(super) const METRICS: &[Metric] = {
    use Kind::{Count, Counter, Gauge, Histogram};
    &[
        any("brocket_ready", Gauge, "1 while /ready answers 200, and else 0."),
        any("brocket_http_requests_total", Counter, "Requests served, by method, route and status."),
        any("brocket_http_request_seconds", Histogram(REQUEST_SECONDS), "Time to the head of a reply, by route."),
        runtime("brocket_runs_total", Counter, "Runs that this process ended, by status and agent."),
        runtime("brocket_run_duration_seconds", Histogram(RUN_SECONDS), "Time from a run's last claim to its end."),
        runtime("brocket_runs_active", Gauge, "Runs that this process is working on."),
        runtime("brocket_run_queue_depth", Gauge, "Runs that are due and have no worker. Every replica reports all."),
        runtime("brocket_run_takeovers_total", Count, "Runs that this process took over from another worker."),
        runtime("brocket_model_request_seconds", Histogram(MODEL_SECONDS), "Time for a whole reply, by model."),
        runtime("brocket_model_first_token_seconds", Histogram(MODEL_SECONDS), "Time to a first token, by model."),
        runtime("brocket_model_tokens_total", Counter, "Tokens, by model and kind."),
        runtime("brocket_model_errors_total", Counter, "Model calls that failed, by model."),
        runtime("brocket_context_tokens", Histogram(TOKENS), "The size of each request to a model, by model."),
        runtime("brocket_compactions_total", Count, "Times that a thread's context was compacted."),
        runtime("brocket_recalled_tokens_total", Counter, "Tokens of the memories given to models, by tier."),
        runtime("brocket_recall_failures_total", Count, "Messages answered without memory, which was away or slow."),
        runtime("brocket_tool_calls_total", Counter, "Tool calls, by tool and status."),
        manager("brocket_sandboxes_active", Gauge, "Sandboxes that belong to a thread."),
        manager("brocket_sandboxes_warm", Gauge, "Sandboxes that wait in the pool."),
        manager("brocket_sandbox_queue_depth", Gauge, "Threads that wait for a sandbox."),
        manager(
            "brocket_sandbox_pool_requests_total",
            Counter,
            "Requests for a sandbox, by whether a warm one was there.",
        ),
        manager("brocket_sandbox_spawns_total", Count, "Sandboxes started."),
        manager("brocket_sandbox_kills_total", Counter, "Sandboxes and commands that were ended, by cause."),
        manager(
            "brocket_egress_requests_total",
            Counter,
            "Connections that sandboxes and fetches asked for, by verdict.",
        ),
        manager("brocket_program_calls_total", Counter, "Calls to program agents, by program and status."),
        manager("brocket_program_call_seconds", Histogram(PROGRAM_SECONDS), "Time that a program ran, by program."),
    ]
};
