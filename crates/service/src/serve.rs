//! The socket, and the loop that serves it until told to stop.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

const BACKLOG: u32 = 4096;
/// How long a connection may take to send a request's headers, from its start or from the last reply's end.
pub(crate) const HEADER_LIMIT: Duration = Duration::from_secs(30);

/// Among a request's extensions: how many others were open when its connection was accepted.
#[derive(Clone, Copy)]
pub(crate) struct OpenConnections(pub usize);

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
    serve_within(HEADER_LIMIT, listener, app, stop, drain).await;
}

/// `axum::serve` has no limit on the time for headers, so silent clients could take every file descriptor.
async fn serve_within(
    limit: Duration,
    mut listener: TcpListener,
    app: Router,
    stop: CancellationToken,
    drain: Duration,
) {
    // As it comes, the app would rebuild all its routes for each connection.
    let (app, connections) = (app.with_state::<()>(()), TaskTracker::new());
    while let Some((socket, peer)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        connections.spawn(converse(
            socket,
            (peer, OpenConnections(connections.len())),
            app.clone(),
            limit,
            // Each poll of a connection takes its token's lock.
            stop.child_token(),
        ));
    }
    drop(listener);
    connections.close();
    if tokio::time::timeout(drain, connections.wait()).await.is_err() {
        tracing::info!("closing the connections that are still open");
    }
}

async fn converse(
    socket: TcpStream,
    (peer, open): (SocketAddr, OpenConnections),
    app: Router,
    limit: Duration,
    stop: CancellationToken,
) {
    // Tokens are small writes that must not wait for an acknowledgement.
    if let Err(error) = socket.set_nodelay(true) {
        tracing::debug!(%error, "cannot set TCP_NODELAY");
    }
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(open);
        app.clone().oneshot(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limit);
    let mut connection = pin!(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
    tokio::select! {
        _ = connection.as_mut() => return,
        () = stop.cancelled() => {}
    }
    connection.as_mut().graceful_shutdown();
    connection.await.ok();
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_connection_whose_headers_never_end_is_closed_and_a_slow_answer_is_not() {
        let (limit, listener) = (Duration::from_millis(300), bind("127.0.0.1", 0).await.unwrap());
        let slow = axum::routing::get(async move || {
            tokio::time::sleep(limit * 2).await;
            "at last"
        });
        let (address, app) = (listener.local_addr().unwrap(), Router::new().route("/", slow));
        tokio::spawn(serve_within(limit, listener, app, CancellationToken::new(), Duration::ZERO));
        let heard_until_closed = async |sent: &str| {
            let (mut socket, mut heard) = (TcpStream::connect(address).await.unwrap(), String::new());
            socket.write_all(sent.as_bytes()).await.unwrap();
            tokio::time::timeout(Duration::from_secs(120), socket.read_to_string(&mut heard)).await.unwrap().unwrap();
            heard
        };
        assert_eq!(heard_until_closed("").await, "");
        assert_eq!(heard_until_closed("GET / HTTP/1.1\r\nhost: here\r\n").await, "");
        assert!(heard_until_closed("GET / HTTP/1.1\r\nhost: here\r\n\r\n").await.ends_with("at last"));
    }
}
