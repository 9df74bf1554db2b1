//! A collection of a test's own: on the Qdrant that `BROCKET_TEST_QDRANT_URL` names, else on a double.

mod double;

use qdrant_client::qdrant::CountPointsBuilder;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::Setup;

pub struct Qdrant {
    /// Of a relay, which can be cut.
    url: String,
    collection: String,
    client: qdrant_client::Qdrant,
    down: watch::Sender<bool>,
    _tasks: JoinSet<()>,
}

impl Qdrant {
    pub async fn start() -> Self {
        let (mut tasks, down) = (JoinSet::new(), watch::Sender::new(false));
        let server = match std::env::var("BROCKET_TEST_QDRANT_URL").ok().filter(|url| !url.is_empty()) {
            Some(url) => url.strip_prefix("http://").expect("an http:// URL").trim_end_matches('/').to_owned(),
            None => {
                let (listener, address) = listen().await;
                tasks.spawn(async { axum::serve(listener, double::router()).await.expect("serving never fails") });
                address
            }
        };
        let client = qdrant_client::Qdrant::from_url(&format!("http://{server}")).skip_compatibility_check();
        let (listener, address) = listen().await;
        tasks.spawn(relay(listener, server, down.subscribe()));
        Self {
            url: format!("http://{address}"),
            collection: format!("brocket_test_{}", Uuid::new_v4().simple()),
            client: client.timeout(crate::PATIENCE).build().expect("the URL is valid"),
            down,
            _tasks: tasks,
        }
    }

    pub fn down(&self, down: bool) {
        self.down.send_replace(down);
    }

    /// 0 also while the collection is missing.
    pub async fn points(&self) -> u64 {
        if !self.client.collection_exists(&self.collection).await.expect("Qdrant answers") {
            return 0;
        }
        let counted = self.client.count(CountPointsBuilder::new(&self.collection).exact(true)).await;
        counted.ok().and_then(|counted| counted.result).map_or(0, |result| result.count)
    }

    /// Deletes the collection. A test ends with it, to leave a real server clean.
    pub async fn lose_everything(&self) {
        self.client.delete_collection(&self.collection).await.expect("Qdrant answers");
    }
}

impl Setup {
    pub fn qdrant(self, qdrant: &Qdrant) -> Self {
        self.env("BROCKET_QDRANT_URL", &qdrant.url).env("BROCKET_QDRANT_COLLECTION", &qdrant.collection)
    }
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let address = listener.local_addr().expect("a bound socket has an address");
    (listener, address.to_string())
}

async fn relay(listener: TcpListener, server: String, down: watch::Receiver<bool>) {
    let mut connections = JoinSet::new();
    while let Ok((mut client, _)) = listener.accept().await {
        let (mut server, mut down) = (TcpStream::connect(&server).await.expect("Qdrant listens"), down.clone());
        drop((client.set_nodelay(true), server.set_nodelay(true)));
        connections.spawn(async move {
            tokio::select! {
                biased;
                _ = down.wait_for(|down| *down) => {}
                _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
            }
        });
    }
}
