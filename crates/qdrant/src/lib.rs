//! One Qdrant collection of vectors, each with an owner and the name of the model that made it.
//!
//! It holds no text, and does not know what the vectors stand for.

use std::collections::HashMap;
use std::time::Duration;

use qdrant_client::qdrant::point_id::PointIdOptions;
use qdrant_client::qdrant::vectors_config::Config;
use qdrant_client::qdrant::{
    Condition, CreateCollectionBuilder, CreateFieldIndexCollectionBuilder, DeletePointsBuilder, Distance, FieldType,
    Filter, HnswConfigDiffBuilder, KeywordIndexParamsBuilder, PointId, PointStruct, QueryPointsBuilder, ScoredPoint,
    UpsertPointsBuilder, Value, VectorParamsBuilder,
};
use qdrant_client::{Qdrant, QdrantError};
use url::Url;
use uuid::Uuid;

const OWNER: &str = "owner";
const SPACE: &str = "space";
const USUAL_COLLECTION: &str = "brocket_memory";

#[derive(Clone)]
pub struct Settings {
    /// Of the gRPC port.
    pub url: String,
    pub api_key: Option<String>,
    pub collection: Option<String>,
}

impl Settings {
    pub fn check(&self) -> Result<(), &'static str> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        match url.filter(|url| url.path() == "/" && url.username().is_empty() && url.password().is_none()) {
            None => Err("takes the address of Qdrant's gRPC port, such as http://localhost:6334"),
            Some(url) if url.port() == Some(6333) => Err("names Qdrant's REST port. Its gRPC port is usually 6334"),
            Some(_) => Ok(()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("Qdrant failed: {0}")]
pub struct Error(String);

impl From<QdrantError> for Error {
    fn from(error: QdrantError) -> Self {
        Self(match error {
            // The client's own message prints every layer of the transport's error.
            QdrantError::ResponseError { status } if status.message().starts_with("Failed to connect") => {
                "nothing answers at BROCKET_QDRANT_URL".into()
            }
            QdrantError::ResponseError { status } | QdrantError::ResourceExhaustedError { status, .. } => {
                format!("{:.300} ({:?})", status.message(), status.code())
            }
            other => other.to_string(),
        })
    }
}

pub struct Point {
    pub id: Uuid,
    pub owner: Uuid,
    pub space: String,
    pub vector: Vec<f32>,
}

pub struct Collection {
    client: Qdrant,
    name: String,
}

impl Collection {
    /// It connects at the first call, and again after any failure.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        // The client brings a second provider, and with two rustls will not choose.
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        let client = Qdrant::from_url(&settings.url).api_key(settings.api_key.clone()).skip_compatibility_check();
        let client = client.connect_timeout(Duration::from_secs(2)).timeout(Duration::from_secs(30)).build()?;
        Ok(Self { client, name: settings.collection.as_deref().unwrap_or(USUAL_COLLECTION).into() })
    }

    /// The length of its vectors. `None` if it is missing, or its making was cut short.
    pub async fn dimensions(&self) -> Result<Option<u64>, Error> {
        if !self.client.collection_exists(&self.name).await? {
            return Ok(None);
        }
        let info = self.client.collection_info(&self.name).await?.result;
        let info = info.filter(|info| [OWNER, SPACE].iter().all(|field| info.payload_schema.contains_key(*field)));
        Ok(info.and_then(|info| match info.config?.params?.vectors_config?.config? {
            Config::Params(params) => Some(params.size),
            Config::ParamsMap(_) => None,
        }))
    }

    /// Makes it anew, empty.
    pub async fn create(&self, dimensions: u64) -> Result<(), Error> {
        self.delete().await?;
        // Every search is within owners, so each gets a graph of their own and none spans them all.
        let collection = CreateCollectionBuilder::new(&self.name)
            .vectors_config(VectorParamsBuilder::new(dimensions, Distance::Cosine))
            .hnsw_config(HnswConfigDiffBuilder::default().m(0).payload_m(16));
        self.client.create_collection(collection).await?;
        for field in [SPACE, OWNER] {
            let kind = KeywordIndexParamsBuilder::default().is_tenant(field == OWNER);
            let index = CreateFieldIndexCollectionBuilder::new(&self.name, field, FieldType::Keyword);
            self.client.create_field_index(index.field_index_params(kind).wait(true)).await?;
        }
        Ok(())
    }

    pub async fn delete(&self) -> Result<(), Error> {
        if self.client.collection_exists(&self.name).await? {
            self.client.delete_collection(&self.name).await?;
        }
        Ok(())
    }

    pub async fn put(&self, points: Vec<Point>) -> Result<(), Error> {
        let points = points.into_iter().map(|Point { id, owner, space, vector }| {
            let payload = HashMap::from([(OWNER, Value::from(owner.to_string())), (SPACE, Value::from(space))]);
            PointStruct::new(id.to_string(), vector, payload)
        });
        self.client.upsert_points(UpsertPointsBuilder::new(&self.name, points.collect::<Vec<_>>()).wait(true)).await?;
        Ok(())
    }

    pub async fn remove(&self, ids: &[Uuid]) -> Result<(), Error> {
        let ids: Vec<PointId> = ids.iter().map(|id| id.to_string().into()).collect();
        self.client.delete_points(DeletePointsBuilder::new(&self.name).points(ids).wait(true)).await?;
        Ok(())
    }

    /// With their cosines, best first.
    pub async fn nearest(
        &self,
        owners: &[Uuid],
        space: &str,
        vector: Vec<f32>,
        limit: u64,
    ) -> Result<Vec<(Uuid, f32)>, Error> {
        let owners: Vec<String> = owners.iter().map(Uuid::to_string).collect();
        // As a list, since the client takes a lone value with a space in it for a search of full text.
        let filter =
            Filter::must([Condition::matches(OWNER, owners), Condition::matches(SPACE, vec![space.to_owned()])]);
        let found = self.client.query(QueryPointsBuilder::new(&self.name).query(vector).filter(filter).limit(limit));
        let read = |point: ScoredPoint| match point.id?.point_id_options? {
            PointIdOptions::Uuid(id) => Some((id.parse().ok()?, point.score)),
            PointIdOptions::Num(_) => None,
        };
        Ok(found.await?.result.into_iter().filter_map(read).collect())
    }
}
