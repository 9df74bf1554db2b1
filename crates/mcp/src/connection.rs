//! One session with a server, from its handshake to its end.

use std::sync::Arc;

use brocket_protocol::mcp::{McpServer, McpTransport};
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::DynamicTransportError;
use rmcp::{ClientHandler, RoleClient, ServiceError};
use tokio::sync::Notify;

use crate::transport::{Legacy, Process, Web, streamable};

pub(crate) type Peer = rmcp::Peer<RoleClient>;
/// Dropping it ends the session.
pub(crate) type Session = RunningService<RoleClient, Listener>;

/// Brocket offers a server nothing: no sampling, no roots and no questions to the user.
pub(crate) struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    fn get_info(&self) -> ClientConfig {
        let client = Implementation::new("brocket", env!("CARGO_PKG_VERSION"));
        let mut config = ClientConfig::new(ClientCapabilities::default(), client);
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }
}

pub(crate) struct Dialler<'a> {
    pub settings: &'a McpServer,
    /// `None` for a child process.
    pub web: Option<&'a Web>,
    /// Told when the tools should be listed again.
    pub doubt: &'a Arc<Notify>,
}

impl Dialler<'_> {
    /// A child is put in `process`, so that it can be asked about a failure or a timeout.
    pub(crate) async fn connect(&self, process: &mut Option<Process>) -> Result<Session, String> {
        let transport = self.settings.transport;
        let refusal = match self.dial(transport, ClientLifecycleMode::Initialize, process).await? {
            Ok(session) => return Ok(session),
            Err(refusal) => refusal,
        };
        let cause = handshake_failure(&refusal);
        let is_unknown_route = ["HTTP 400", "HTTP 404", "HTTP 405"].iter().any(|status| cause.starts_with(status));
        let second = match refusal {
            // From version 2026-07-28 on, a server need not know `initialize`.
            ClientInitializeError::JsonRpcError(_) => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                self.dial(transport, ClientLifecycleMode::Discover { preferred_versions }, process).await
            }
            // Settings often name no transport, and a URL does not tell the two apart.
            _ if is_unknown_route && transport == McpTransport::Http => {
                self.dial(McpTransport::Sse, ClientLifecycleMode::Initialize, process).await
            }
            _ => return Err(cause),
        };
        second.ok().and_then(Result::ok).ok_or(cause)
    }

    async fn dial(
        &self,
        transport: McpTransport,
        mode: ClientLifecycleMode,
        process: &mut Option<Process>,
    ) -> Result<Result<Session, ClientInitializeError>, String> {
        let listener = Listener(self.doubt.clone());
        Ok(match self.web.cloned() {
            None => {
                let (child, pipes) = Process::start(self.settings)?;
                *process = Some(child);
                serve_client_with_lifecycle(listener, pipes, mode).await
            }
            Some(web) if transport == McpTransport::Sse => {
                let legacy = Legacy::open(web).await.map_err(|cause| cause.0)?;
                serve_client_with_lifecycle(listener, legacy, mode).await
            }
            Some(web) => serve_client_with_lifecycle(listener, streamable(web, self.doubt.clone()), mode).await,
        })
    }
}

pub(crate) const CLOSED: &str = "The connection closed";
const TOO_LARGE: &str = "The answer is larger than 16 MiB";

fn handshake_failure(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => transport_failure(error),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.into(),
        ClientInitializeError::JsonRpcError(error) => format!("It refused `initialize`: {}", error.message),
        other => format!("Its answer to `initialize` cannot be used: {other}"),
    }
}

pub(crate) fn request_failure(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("The server answered with error {}: {}", error.code.0, error.message),
        ServiceError::TransportSend(error) => transport_failure(error),
        ServiceError::TransportClosed => CLOSED.into(),
        ServiceError::ResponseTooLarge { .. } => TOO_LARGE.into(),
        other => format!("The answer cannot be used: {other}"),
    }
}

fn transport_failure(error: &DynamicTransportError) -> String {
    match error.error.to_string() {
        said if said.contains("exceeded the maximum") => TOO_LARGE.into(),
        said => said.trim_start_matches("unexpected server response: ").into(),
    }
}
