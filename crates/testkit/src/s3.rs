//! A private S3 server: SeaweedFS, with one bucket.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use uuid::Uuid;

use crate::scratch::Scratch;
use crate::{Port, Setup, eventually};

const MISSING: &str =
    "These tests need SeaweedFS's `weed` on the PATH. `make test-storage` fetches it from conda-forge.";
const BUCKET: &str = "brocket";
const PARTS: [&str; 4] = ["master", "volume", "filer", "s3"];

pub struct S3 {
    server: Child,
    /// Two for each part: HTTP, and gRPC.
    ports: Vec<[Port; 2]>,
    secret: String,
    http: reqwest::Client,
    folder: Scratch,
}

impl S3 {
    pub async fn start() -> Self {
        let (folder, secret) = (Scratch::new(r#"kill -KILL "$(cat "$0/pid")""#), Uuid::new_v4().simple().to_string());
        let ports: Vec<_> = PARTS.iter().map(|_| [Port::reserve(), Port::reserve()]).collect();
        let keys = json!([{"accessKey": BUCKET, "secretKey": secret}]);
        let users = json!({"identities": [{"name": BUCKET, "credentials": keys, "actions": ["Admin"]}]});
        fs::write(folder.path().join("users.json"), users.to_string()).expect("the folder is writable");
        let mut command = Command::new("weed");
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args([
            "-master.peers=none",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=20",
            "-volume.minFreeSpace=0",
        ]);
        command.args(["-s3", "-s3.config=users.json", "-s3.port.iceberg=0"]);
        command.args(["-s3.localSocket=s3.socket", "-filer.localSocket=filer.socket"]);
        for (part, [http, grpc]) in PARTS.iter().zip(&ports) {
            command.args([format!("-{part}.port={}", http.number()), format!("-{part}.port.grpc={}", grpc.number())]);
        }
        let log = File::create(folder.path().join("log")).expect("the folder is writable");
        command.current_dir(folder.path()).env("HOME", folder.path()).stdout(Stdio::null()).stderr(log);
        let server = command.spawn().unwrap_or_else(|cause| panic!("{cause}. {MISSING}"));
        fs::write(folder.path().join("pid"), server.id().to_string()).expect("the folder is writable");
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("an HTTP client");
        let s3 = Self { server, ports, secret, http, folder };
        // To the filer, a bucket is a folder.
        let ready = || async {
            s3.http.put(s3.filer("ready")).body(vec![0; 4096]).send().await.ok()?.error_for_status().ok()?;
            s3.http.get(s3.ports[3][0].url()).send().await.ok()
        };
        eventually("SeaweedFS to start", ready).await;
        s3
    }

    /// What gives a manager this storage, under a prefix.
    pub fn variables(&self, prefix: &str) -> [(&'static str, String); 4] {
        [
            ("BROCKET_STORAGE_URL", format!("s3://{BUCKET}/{prefix}")),
            ("AWS_ENDPOINT_URL", self.ports[3][0].url()),
            ("AWS_ACCESS_KEY_ID", BUCKET.into()),
            ("AWS_SECRET_ACCESS_KEY", self.secret.clone()),
        ]
    }

    pub fn serve(&self, setup: Setup, prefix: &str) -> Setup {
        self.variables(prefix).into_iter().fold(setup, |setup, (name, value)| setup.env(name, value))
    }

    /// The names of the objects directly under a prefix.
    pub async fn list(&self, prefix: &str) -> Vec<String> {
        let request = self.http.get(self.filer(&format!("{prefix}/?limit=10000"))).header("accept", "application/json");
        let listing: Value = request.send().await.expect("the filer answers").json().await.unwrap_or_default();
        let entries = listing["Entries"].as_array().into_iter().flatten();
        entries.filter_map(|entry| Some(entry["FullPath"].as_str()?.rsplit('/').next()?.to_owned())).collect()
    }

    fn filer(&self, path: &str) -> String {
        format!("{}/buckets/{BUCKET}/{path}", self.ports[2][0].url())
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
        fs::remove_file(self.folder.path().join("pid")).ok();
    }
}
