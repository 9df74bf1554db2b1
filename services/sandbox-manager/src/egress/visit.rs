//! Requests that the manager itself makes for a run. They pass the checks that a command's do, and need no sandbox.

use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Request, Response, Uri, header};
use brocket_protocol::egress::{EgressPolicy, HostName};
use brocket_protocol::id::ThreadId;
use hyper::body::Incoming;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::sync::Semaphore;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{self, ClientConfig};
use tokio_util::either::Either;
use url::{Position, Url};

use super::dial::{self, Line, Trouble};
use super::incidents::count_refusal;
use super::proxy::{self, Carrier, failed};
use super::rules::{Rules, Target};
use super::{REQUESTS, policies, records};
use crate::Shared;

/// Its errors read "HOST:PORT was refused: …" or "HOST:PORT could not be reached: …".
pub(crate) struct Visit<'a> {
    shared: &'a Arc<Shared>,
    thread: &'a ThreadId,
    run: &'a EgressPolicy,
    carrier: Carrier,
}

impl<'a> Visit<'a> {
    pub fn new(shared: &'a Arc<Shared>, thread: &'a ThreadId, run: &'a EgressPolicy) -> Self {
        Self { shared, thread, run, carrier: Carrier::default() }
    }

    /// Checks the host against the policies as they are now, and not its address.
    pub fn admit(&self, url: &Url) -> Result<(), String> {
        let target = target_of(url)?;
        self.rules().admit_host(&target).map_err(|refusal| self.note(&target, &refusal.into()))
    }

    /// The body can be read until the next request, or until this is dropped.
    pub async fn get(&self, url: &Url, headers: HeaderMap) -> Result<Response<Incoming>, String> {
        let target = target_of(url)?;
        let response = self.send(&target, url, headers).await.map_err(|trouble| self.note(&target, &trouble))?;
        metrics::counter!(REQUESTS, "verdict" => "allowed").increment(1);
        Ok(response)
    }

    async fn send(&self, target: &Target, url: &Url, headers: HeaderMap) -> Result<Response<Incoming>, Trouble> {
        static LOOK_UPS: OnceLock<Arc<Semaphore>> = OnceLock::new();
        let share = LOOK_UPS.get_or_init(|| Arc::new(Semaphore::new(dial::LOOK_UPS_EACH * 2)));
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = path_of(url)?;
        *request.headers_mut() = headers;
        let line = dial::dial(&self.shared.settings.egress, share, &self.rules(), target).await?;
        // The rules may have changed during the dialling.
        proxy::admit(&self.rules(), target, line.address)?;
        if url.scheme() == "http" {
            return proxy::forward(&self.carrier, line, target, request).await;
        }
        let host = if target.port == 443 { target.host.to_string() } else { target.to_string() };
        request.headers_mut().insert(header::HOST, HeaderValue::try_from(host).map_err(failed)?);
        let name = match &target.host {
            HostName::Name(name) => ServerName::try_from(name.clone()).map_err(failed)?,
            HostName::Address(address) => ServerName::from(*address),
        };
        let Line { stream, through, .. } = line;
        let secured = dial::in_time(async {
            let stream = match through {
                Some(upstream) => proxy::tunnel_through(&self.carrier, stream, upstream, target).await?,
                None => Either::Left(stream),
            };
            tls()?.connect(name, stream).await.map_err(failed)
        });
        proxy::exchange(&self.carrier, secured.await?, None, request).await
    }

    fn rules(&self) -> Rules {
        let thread = records::thread_policy(&self.shared.disk, self.thread).unwrap_or_default();
        Rules { server: policies::of_server(self.shared).policy, thread, run: Some(self.run.clone()), program: None }
    }

    /// A refusal joins the thread's list, wherever that is kept just now.
    fn note(&self, target: &Target, trouble: &Trouble) -> String {
        let (Shared { disk, egress, .. }, id) = (&**self.shared, self.thread);
        let refused = matches!(trouble, Trouble::Refused(_));
        metrics::counter!(REQUESTS, "verdict" => if refused { "refused" } else { "failed" }).increment(1);
        tracing::info!(thread = %id, "a run's connection to {target} {trouble}");
        if let Trouble::Refused(refusal) = trouble {
            let _in_order = egress.saving.lock();
            let sandbox = egress.sandbox(id);
            let (mut held, mut stored) = (sandbox.as_ref().map(|it| it.incidents.lock()), records::refusals(disk, id));
            let refusals = held.as_mut().map_or(&mut stored, |incidents| &mut incidents.refusals);
            count_refusal(refusals, target, refusal);
            if let Err(error) = disk.make_thread(id).and_then(|_| records::save_refusals(disk, id, refusals)) {
                tracing::debug!(thread = %id, %error, "cannot keep a thread's refusals");
            }
        }
        format!("{target} {trouble}.")
    }
}

fn target_of(url: &Url) -> Result<Target, String> {
    let port = url.port_or_known_default().filter(|port| *port != 0);
    let target = url.host_str().and_then(HostName::parse).zip(port).map(|(host, port)| Target { host, port });
    target.ok_or_else(|| "The URL's host or port is not valid.".into())
}

fn path_of(url: &Url) -> Result<Uri, Trouble> {
    Uri::try_from(&url[Position::BeforePath..Position::AfterQuery]).map_err(failed)
}

/// Made at its first use, since that reads the system's certificates.
fn tls() -> Result<TlsConnector, Trouble> {
    static CONFIG: OnceLock<Result<Arc<ClientConfig>, rustls::Error>> = OnceLock::new();
    let config = CONFIG.get_or_init(|| {
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        Ok(builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth().into())
    });
    config.clone().map(TlsConnector::from).map_err(failed)
}
