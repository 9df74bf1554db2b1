//! A small web: pages, and four search services that find them.

mod services;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::{Api, Method};

type Maker = Arc<dyn Fn() -> Response + Send + Sync>;

pub struct MockWeb {
    host: String,
    site: Arc<Site>,
    _server: JoinSet<io::Result<()>>,
}

#[derive(Default)]
struct Site {
    answers: Mutex<BTreeMap<String, Maker>>,
    index: Mutex<Vec<Listed>>,
    requests: Mutex<Vec<String>>,
}

#[derive(Clone)]
struct Listed {
    url: String,
    title: String,
    snippet: String,
}

impl MockWeb {
    /// What Tavily and Brave accept.
    pub const KEY: &str = "key-of-the-mock-web";

    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let (host, site) = (listener.local_addr().expect("an address").to_string(), Arc::new(Site::default()));
        let router: Router = services::routes().with_state(site.clone());
        let router = router.fallback(StatusCode::NOT_FOUND).layer(from_fn_with_state(site.clone(), answer));
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, router).into_future());
        Self { host, site, _server: server }
    }

    /// With its port.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// A search service's `base_url` is `/searxng`, `/tavily`, `/brave` or `/duckduckgo`.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// Makes this the server's search service, and the only host that it may reach.
    pub async fn open_to(&self, admin: &Api) {
        let network = json!({"mode": "allowlist", "internal_hosts": [self.host]});
        let search = json!({"provider": "searxng", "base_url": self.url("/searxng")});
        for (path, body) in [("/api/network", network), ("/api/search", search)] {
            let (status, reply) = admin.call(Method::PUT, path, body).await;
            assert_eq!(status, 200, "{reply}");
        }
    }

    /// Publishes `html` as an article amid a site's menus, and lists it. Returns its URL, as the next ones do.
    pub fn page(&self, path: &str, title: &str, snippet: &str, html: &str) -> String {
        let heading = escape(title);
        let page = format!(
            "<!doctype html><html><head><title>{heading}</title><script>track()</script></head><body>\
             <nav><a href=\"/\">Home</a> <a href=\"/join\">Subscribe now</a></nav>\
             <article><h1>{heading}</h1>{html}</article><footer>All rights reserved</footer></body></html>"
        );
        let url = self.file(path, "text/html; charset=utf-8", page);
        self.list(&url, title, snippet);
        url
    }

    /// A search finds it by any word of its title or its snippet.
    pub fn list(&self, url: &str, title: &str, snippet: &str) {
        self.site.index.lock().push(Listed { url: url.into(), title: title.into(), snippet: snippet.into() });
    }

    pub fn file(&self, path: &str, media_type: &'static str, bytes: impl Into<Vec<u8>>) -> String {
        let bytes = bytes.into();
        self.answer(path, move || ([(header::CONTENT_TYPE, media_type)], bytes.clone()))
    }

    pub fn redirect(&self, path: &str, to: &str) -> String {
        let to = to.to_owned();
        self.answer(path, move || Redirect::temporary(&to))
    }

    /// Any other answer, also in place of a search service's.
    pub fn answer<R: IntoResponse>(&self, path: &str, make: impl Fn() -> R + Send + Sync + 'static) -> String {
        self.site.answers.lock().insert(path.into(), Arc::new(move || make().into_response()));
        self.url(path)
    }

    /// The target of each request, with its query.
    pub fn requests(&self) -> Vec<String> {
        self.site.requests.lock().clone()
    }
}

impl Site {
    fn find(&self, query: &str) -> Vec<Listed> {
        let words = |text: &str| -> Vec<_> {
            text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).map(str::to_lowercase).collect()
        };
        let wanted = words(query);
        let fits =
            |it: &&Listed| [&it.title, &it.snippet].iter().flat_map(|it| words(it)).any(|it| wanted.contains(&it));
        self.index.lock().iter().filter(fits).cloned().collect()
    }
}

async fn answer(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    site.requests.lock().push(request.uri().to_string());
    let maker = site.answers.lock().get(request.uri().path()).cloned();
    match maker {
        Some(make) => make(),
        None => next.run(request).await,
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}
