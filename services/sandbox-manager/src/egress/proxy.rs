//! One connection from a command: HTTP requests for whole URLs, or a `CONNECT` and then its tunnel.

use std::convert::Infallible;
use std::net::IpAddr;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri, Version, header};
use axum::response::IntoResponse;
use brocket_protocol::egress::HostName;
use brocket_service::root_cause;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::task::JoinSet;
use tokio_util::either::Either;

use super::Proxied;
use super::activity::{Activity, Watched};
use super::dial::{self, Line, Trouble};
use super::rules::{Rules, Target};
use super::settings::Upstream;
use crate::Shared;

const HEAD_BYTES: usize = 64 << 10;
/// For a request's head, and so also between two requests.
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
const TUNNEL_BUFFER_BYTES: usize = 32 << 10;
const HOP_BY_HOP: [&str; 7] =
    ["connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "upgrade"];

/// The task that carries the latest request. It ends with this, since a host that has stopped reading would keep it.
pub(super) type Carrier = Mutex<JoinSet<hyper::Result<()>>>;
pub(super) type Outside = Either<TcpStream, TokioIo<hyper::upgrade::Upgraded>>;

struct Connection<'a> {
    shared: &'a Shared,
    sandbox: &'a Proxied,
    /// Where the latest request went.
    peer: Mutex<Option<(Target, Option<IpAddr>)>>,
    tunnel: Mutex<Option<(OnUpgrade, Outside)>>,
    carrier: Carrier,
}

/// Returns when the connection ends, falls silent, or is no longer allowed.
pub(super) async fn serve(shared: &Shared, sandbox: &Proxied, inside: UnixStream) {
    let connection =
        Connection { shared, sandbox, peer: Mutex::default(), tunnel: Mutex::default(), carrier: Mutex::default() };
    let activity = Activity::new();
    tokio::select! {
        () = connection.carry(Watched(inside, activity.clone())) => {}
        () = connection.until_forbidden() => {}
        () = activity.silence(Duration::from_secs(shared.settings.egress.idle_seconds)) => {}
    }
}

impl Connection<'_> {
    async fn carry(&self, inside: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(HEAD_BYTES);
        http.preserve_header_case(true).auto_date_header(false);
        let answers = service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        if let Err(error) = http.serve_connection(TokioIo::new(inside), answers).with_upgrades().await {
            return tracing::debug!(thread = %self.sandbox.id, %error, "a connection to the proxy broke");
        }
        let Some((inside, mut outside)) = self.tunnel.lock().take() else { return };
        if let Ok(inside) = inside.await {
            let (mut inside, size) = (TokioIo::new(inside), TUNNEL_BUFFER_BYTES);
            // Both ends learn of a failure by the close that follows.
            let _ = tokio::io::copy_bidirectional_with_sizes(&mut inside, &mut outside, size, size).await;
        }
    }

    async fn until_forbidden(&self) {
        let mut rules = self.sandbox.rules.subscribe();
        while rules.changed().await.is_ok() {
            let Some((target, address)) = self.peer.lock().clone() else { continue };
            if let Err(trouble) = admit(&rules.borrow(), &target, address) {
                return self.sandbox.note(self.shared, &target, &trouble);
            }
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let target = match target_of(&request) {
            Ok(target) => target,
            Err(advice) => return own_answer(StatusCode::BAD_REQUEST, advice),
        };
        match self.pass_on(&target, request).await {
            Ok(response) => {
                metrics::counter!(super::REQUESTS, "verdict" => "allowed").increment(1);
                response
            }
            Err(trouble) => {
                self.sandbox.note(self.shared, &target, &trouble);
                let refused = matches!(trouble, Trouble::Refused(_));
                let status = if refused { StatusCode::FORBIDDEN } else { StatusCode::BAD_GATEWAY };
                own_answer(status, &format!("{target} {trouble}."))
            }
        }
    }

    async fn pass_on(&self, target: &Target, mut request: Request<Incoming>) -> Result<Response<Body>, Trouble> {
        *self.peer.lock() = None;
        let rules = self.sandbox.rules.borrow().clone();
        let line = dial::dial(&self.shared.settings.egress, &self.sandbox.look_ups, &rules, target).await?;
        // The rules may have changed during the dialling, when there was no peer to check them against.
        *self.peer.lock() = Some((target.clone(), line.address));
        admit(&self.sandbox.rules.borrow(), target, line.address)?;
        if request.method() != Method::CONNECT {
            return Ok(forward(&self.carrier, line, target, request.map(Body::new)).await?.map(Body::new));
        }
        let outside = match line.through {
            Some(upstream) => dial::in_time(tunnel_through(&self.carrier, line.stream, upstream, target)).await?,
            None => Either::Left(line.stream),
        };
        *self.tunnel.lock() = Some((hyper::upgrade::on(&mut request), outside));
        Ok(Response::default())
    }
}

pub(super) fn admit(rules: &Rules, target: &Target, address: Option<IpAddr>) -> Result<(), Trouble> {
    Ok(address.map_or_else(|| rules.admit_host(target), |address| rules.admit_address(target, address))?)
}

fn target_of(request: &Request<Incoming>) -> Result<Target, &'static str> {
    let uri = request.uri();
    let usual_port = match (request.method(), uri.scheme_str()) {
        // The operator's proxy would answer it with the request, and so with its own password.
        (&Method::TRACE, _) => return Err("TRACE is not passed on."),
        (&Method::CONNECT, None) => None,
        (&Method::CONNECT, Some(_)) => return Err("CONNECT takes HOST:PORT."),
        (_, Some("http")) => Some(80),
        (_, Some(_)) => return Err("Only http:// URLs can be asked for directly. For https, use CONNECT."),
        (_, None) => return Err("This port is the sandbox's proxy. Ask it for a whole URL, or use CONNECT."),
    };
    let authority = uri.authority().map_or("", |it| it.as_str().rsplit('@').next().unwrap_or_default());
    let host = uri.host().unwrap_or_default();
    let port = match authority.strip_prefix(host).and_then(|rest| rest.strip_prefix(':')) {
        None | Some("") => usual_port,
        Some(port) => port.parse().ok().filter(|port| *port != 0),
    };
    HostName::parse(host)
        .zip(port)
        .map(|(host, port)| Target { host, port })
        .ok_or("The host or the port is not valid.")
}

pub(super) async fn forward(
    carrier: &Carrier,
    line: Line<'_>,
    target: &Target,
    request: Request<Body>,
) -> Result<Response<Incoming>, Trouble> {
    let (mut head, body) = request.into_parts();
    // Written anew, so that nobody further on can read another host from them than the one that was checked.
    let host = if target.port == 80 { target.host.to_string() } else { target.to_string() };
    let start = line.through.map(|_| format!("http://{host}")).unwrap_or_default();
    let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    head.uri = Uri::try_from(format!("{start}{}{query}", head.uri.path())).map_err(failed)?;
    head.version = Version::HTTP_11;
    remove_hop_by_hop(&mut head.headers);
    head.headers.insert(header::HOST, HeaderValue::try_from(host).map_err(failed)?);
    let mut response = exchange(carrier, line.stream, line.through, Request::from_parts(head, body)).await?;
    // An error page of the operator's proxy can quote the request, password and all.
    let from_proxy = response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED
        || response.headers().contains_key("x-squid-error");
    if line.through.is_some() && from_proxy {
        return Err(declined(response.status()));
    }
    remove_hop_by_hop(response.headers_mut());
    Ok(response)
}

pub(super) async fn tunnel_through(
    carrier: &Carrier,
    stream: TcpStream,
    upstream: &Upstream,
    target: &Target,
) -> Result<Outside, Trouble> {
    let request = Request::connect(target.to_string()).header(header::HOST, target.to_string());
    let response = exchange(carrier, stream, Some(upstream), request.body(Body::empty()).map_err(failed)?).await?;
    if !response.status().is_success() {
        return Err(declined(response.status()));
    }
    Ok(Either::Right(TokioIo::new(hyper::upgrade::on(response).await.map_err(failed)?)))
}

pub(super) async fn exchange(
    carrier: &Carrier,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    upstream: Option<&Upstream>,
    mut request: Request<Body>,
) -> Result<Response<Incoming>, Trouble> {
    if let Some(authorization) = upstream.and_then(|upstream| upstream.authorization.clone()) {
        request.headers_mut().insert(header::PROXY_AUTHORIZATION, authorization);
    }
    let mut http = hyper::client::conn::http1::Builder::new();
    http.max_buf_size(HEAD_BYTES).preserve_header_case(true);
    let (mut sender, connection) = http.handshake(TokioIo::new(stream)).await.map_err(failed)?;
    let mut task = JoinSet::new();
    task.spawn(connection.with_upgrades());
    *carrier.lock() = task;
    sender.send_request(request).await.map_err(failed)
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let lists = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<_> = lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect();
    for name in named.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

fn declined(status: StatusCode) -> Trouble {
    Trouble::Failed(match status {
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => "the server's own proxy does not accept the server's login".into(),
        status => format!("the server's own proxy answered {status}"),
    })
}

pub(super) fn failed(error: impl std::error::Error + 'static) -> Trouble {
    Trouble::Failed(root_cause(&error))
}

fn own_answer(status: StatusCode, text: &str) -> Response<Body> {
    (status, [(header::CONNECTION, "close")], format!("Brocket's proxy: {text}\n")).into_response()
}
