//! The few things that are asked of S3.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::Url;

use crate::error::Error;

/// Requests at once, for one thread.
pub(super) const AT_ONCE: usize = 8;
/// A larger file goes in parts of this size.
const PART_BYTES: usize = 8 << 20;

pub(super) struct Bucket(Arc<dyn ObjectStore>);

pub(super) type Version = UpdateVersion;

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        Self::Storage(format!("{:.500}", error.to_string()))
    }
}

impl Bucket {
    /// The endpoint, the region and the credentials come from the `AWS_` variables.
    pub fn open(url: &str) -> Result<Self, String> {
        let wrong = || "BROCKET_STORAGE_URL must look like s3://BUCKET or s3://BUCKET/PREFIX.".to_owned();
        let url =
            Url::parse(url).ok().filter(|url| url.scheme() == "s3" && url.authority() == url.host_str().unwrap_or("?"));
        let url = url.ok_or_else(wrong)?;
        let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() };
        // A large file may take any time, as long as it keeps coming.
        let options = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(30));
        let mut builder = AmazonS3Builder::new().with_retry(retry).with_client_options(options.with_allow_http(true));
        for (name, value) in std::env::vars_os().filter(|(_, value)| !value.is_empty()) {
            let name = name.to_string_lossy().to_ascii_lowercase();
            if let (true, Ok(key), Some(value)) = (name.starts_with("aws_"), name.parse(), value.to_str()) {
                builder = builder.with_config(key, value.trim());
            }
        }
        let store = builder.with_bucket_name(url.authority()).build();
        let store = store.map_err(|cause| format!("The AWS_ variables for BROCKET_STORAGE_URL are wrong: {cause}."))?;
        Ok(Self(Arc::new(PrefixStore::new(store, Path::from_url_path(url.path()).map_err(|_| wrong())?))))
    }

    /// Managers keep each other out of a thread with conditional writes, which some servers ignore.
    pub async fn check(&self, name: &str) -> Result<(), Error> {
        let key = format!("checks/{name}-{}", uuid::Uuid::new_v4());
        let first = self.swap(&key, None, &1).await?;
        let (again, second) = (self.swap(&key, None, &2).await?, self.swap(&key, first.clone(), &3).await?);
        let stale = self.swap(&key, first, &4).await?;
        self.delete(&key).await?;
        match (again, second, stale) {
            (None, Some(_), None) => Ok(()),
            _ => Err(Error::Storage("it does not honour If-Match and If-None-Match on writes".into())),
        }
    }

    pub async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<(T, Version)>, Error> {
        let Some(found) = if_there(self.0.get(&key.into()).await)? else { return Ok(None) };
        let version = Version { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() };
        let value = serde_json::from_slice(&found.bytes().await?);
        Ok(Some((value.map_err(|cause| Error::Storage(format!("{key} cannot be read: {cause}")))?, version)))
    }

    /// Writes only over the version `seen`, or where there is nothing. `None` if another write came first.
    pub async fn swap(
        &self,
        key: &str,
        seen: Option<Version>,
        value: &impl Serialize,
    ) -> Result<Option<Version>, Error> {
        use object_store::Error::{AlreadyExists, Precondition};
        let json = serde_json::to_vec(value).map_err(std::io::Error::from)?;
        match self.0.put_opts(&key.into(), json.into(), seen.map_or(PutMode::Create, PutMode::Update).into()).await {
            Err(AlreadyExists { .. } | Precondition { .. }) => Ok(None),
            written => Ok(Some(written?.into())),
        }
    }

    pub async fn upload(&self, key: &str, file: File) -> Result<(), Error> {
        let mut file = tokio::fs::File::from_std(file);
        let mut writer = BufWriter::with_capacity(self.0.clone(), key.into(), PART_BYTES).with_max_concurrency(2);
        loop {
            let mut piece = Vec::new();
            if (&mut file).take(1 << 20).read_to_end(&mut piece).await? == 0 {
                return writer.shutdown().await.map_err(|cause| Error::Storage(cause.to_string()));
            }
            if let Err(cause) = writer.put(piece.into()).await {
                writer.abort().await.ok();
                return Err(cause.into());
            }
        }
    }

    /// Says whether it was there.
    pub async fn download(&self, key: &str, file: File) -> Result<bool, Error> {
        let Some(found) = if_there(self.0.get(&key.into()).await)? else { return Ok(false) };
        let (mut pieces, mut file) = (found.into_stream(), tokio::fs::File::from_std(file));
        while let Some(piece) = pieces.try_next().await? {
            file.write_all(&piece).await?;
        }
        Ok(file.flush().await.map(|()| true)?)
    }

    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        if_there(self.0.delete(&key.into()).await).map(drop)
    }

    pub async fn delete_under(&self, prefix: &str) -> Result<(), Error> {
        let keys = self.0.list(Some(&prefix.into())).map_ok(|found| found.location).boxed();
        Ok(self.0.delete_stream(keys).map_ok(drop).try_collect().await?)
    }

    /// The storage does the copying.
    pub async fn copy_under(&self, prefix: &str, target: &str) -> Result<(), Error> {
        let copies = self.0.list(Some(&prefix.into())).try_for_each_concurrent(AT_ONCE, |found| {
            let (store, to) = (self.0.clone(), format!("{target}/{}", found.location.filename().unwrap_or_default()));
            async move { store.copy(&found.location, &to.into()).await }
        });
        Ok(copies.await?)
    }
}

fn if_there<T>(result: object_store::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
