//! The socket, and the loop that serves it until told to stop.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio_util::sync::CancellationToken;

const BACKLOG: u32 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("Port {} on {} is taken. Stop what uses it, or choose another with --port.", .0.port(), .0.ip())]
    Taken(SocketAddr),
    #[error("Cannot listen on {host} port {port}: {cause}. Check --host and --port.")]
    Other { host: String, port: u16, cause: io::Error },
}

pub async fn bind(host: &str, port: u16) -> Result<TcpListener, BindError> {
    let other = |cause| BindError::Other { host: host.to_owned(), port, cause };
    // `localhost` may name both families, and more clients try IPv4.
    let address =
        lookup_host((host.trim_matches(['[', ']']), port)).await.map_err(other)?.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or_else(|| other(ErrorKind::AddrNotAvailable.into()))?;
    listen(address)
        .map_err(|cause| if cause.kind() == ErrorKind::AddrInUse { BindError::Taken(address) } else { other(cause) })
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the last process's connections to time out.
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop` is cancelled, then gives the requests in flight `drain` to finish.
pub async fn serve(listener: TcpListener, app: Router, stop: CancellationToken, drain: Duration) {
    let listener = listener.tap_io(|connection| {
        // Tokens are small writes that must not wait for an acknowledgement.
        if let Err(error) = connection.set_nodelay(true) {
            tracing::debug!(%error, "cannot set TCP_NODELAY");
        }
    });
    // As a `Router`, the app would rebuild all its routes for each connection.
    let app = axum::ServiceExt::<axum::extract::Request>::into_make_service(app.with_state::<()>(()));
    let server = axum::serve(listener, app).with_graceful_shutdown(stop.clone().cancelled_owned());
    tokio::select! {
        _ = server => {}
        () = async { stop.cancelled().await; tokio::time::sleep(drain).await } => {
            tracing::info!("closing the connections that are still open");
        }
    }
}
