//! The calls of Qdrant's gRPC API that Brocket and its tests make, in the client's own message types. Search is exact.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ::qdrant_client::qdrant::condition::ConditionOneOf;
use ::qdrant_client::qdrant::r#match::MatchValue;
use ::qdrant_client::qdrant::point_id::PointIdOptions;
use ::qdrant_client::qdrant::points_selector::PointsSelectorOneOf;
use ::qdrant_client::qdrant::*;
use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{MethodRouter, post};
use parking_lot::Mutex;
use tonic::Status;

type Collections = HashMap<String, Collection>;
type Shared = Arc<Mutex<Collections>>;

struct Collection {
    vectors: VectorParams,
    indexes: HashMap<String, PayloadSchemaInfo>,
    points: BTreeMap<String, (Vec<f32>, HashMap<String, Value>)>,
}

pub(super) fn router() -> Router {
    Router::new()
        .route("/qdrant.Collections/CollectionExists", unary(exists))
        .route("/qdrant.Collections/Get", unary(describe))
        .route("/qdrant.Collections/Create", unary(create))
        .route("/qdrant.Collections/Delete", unary(delete))
        .route("/qdrant.Points/CreateFieldIndex", unary(index))
        .route("/qdrant.Points/Upsert", unary(upsert))
        .route("/qdrant.Points/Delete", unary(remove))
        .route("/qdrant.Points/Count", unary(count))
        .route("/qdrant.Points/Query", unary(search))
        .with_state(Shared::default())
}

fn unary<Q, A>(handle: fn(&mut Collections, Q) -> Result<A, Status>) -> MethodRouter<Shared>
where
    Q: prost::Message + Default + 'static,
    A: prost::Message + 'static,
{
    post(move |State(shared): State<Shared>, request: Request| async move {
        let service = tower::service_fn(move |call: tonic::Request<Q>| {
            std::future::ready(handle(&mut shared.lock(), call.into_inner()).map(tonic::Response::new))
        });
        tonic::server::Grpc::new(tonic_prost::ProstCodec::<A, Q>::default()).unary(service, request).await
    })
}

fn exists(all: &mut Collections, call: CollectionExistsRequest) -> Result<CollectionExistsResponse, Status> {
    let result = Some(CollectionExists { exists: all.contains_key(&call.collection_name) });
    Ok(CollectionExistsResponse { result, ..Default::default() })
}

fn describe(all: &mut Collections, call: GetCollectionInfoRequest) -> Result<GetCollectionInfoResponse, Status> {
    let collection = named(all, &call.collection_name)?;
    let vectors_config = Some(VectorsConfig { config: Some(vectors_config::Config::Params(collection.vectors)) });
    let params = Some(CollectionParams { vectors_config, ..Default::default() });
    let config = Some(CollectionConfig { params, ..Default::default() });
    let result = Some(CollectionInfo { config, payload_schema: collection.indexes.clone(), ..Default::default() });
    Ok(GetCollectionInfoResponse { result, ..Default::default() })
}

fn create(all: &mut Collections, call: CreateCollection) -> Result<CollectionOperationResponse, Status> {
    let Some(VectorsConfig { config: Some(vectors_config::Config::Params(vectors)) }) = call.vectors_config else {
        return Err(Status::unimplemented("named vectors"));
    };
    if all.contains_key(&call.collection_name) {
        return Err(Status::already_exists("the collection exists"));
    }
    all.insert(call.collection_name, Collection { vectors, indexes: HashMap::new(), points: BTreeMap::new() });
    Ok(CollectionOperationResponse { result: true, ..Default::default() })
}

fn delete(all: &mut Collections, call: DeleteCollection) -> Result<CollectionOperationResponse, Status> {
    Ok(CollectionOperationResponse { result: all.remove(&call.collection_name).is_some(), ..Default::default() })
}

fn index(all: &mut Collections, call: CreateFieldIndexCollection) -> Result<PointsOperationResponse, Status> {
    let schema = PayloadSchemaInfo { params: call.field_index_params, ..Default::default() };
    named(all, &call.collection_name)?.indexes.insert(call.field_name, schema);
    Ok(Default::default())
}

fn upsert(all: &mut Collections, call: UpsertPoints) -> Result<PointsOperationResponse, Status> {
    let collection = named(all, &call.collection_name)?;
    for point in call.points {
        let Some(vectors::VectorsOptions::Vector(Vector { vector: Some(vector::Vector::Dense(dense)), .. })) =
            point.vectors.and_then(|vectors| vectors.vectors_options)
        else {
            return Err(Status::unimplemented("vectors that are not dense"));
        };
        let vector = collection.unit(dense)?;
        collection.points.insert(uuid_of(point.id.unwrap_or_default())?, (vector, point.payload));
    }
    Ok(Default::default())
}

fn remove(all: &mut Collections, call: DeletePoints) -> Result<PointsOperationResponse, Status> {
    let collection = named(all, &call.collection_name)?;
    let Some(PointsSelectorOneOf::Points(list)) = call.points.and_then(|points| points.points_selector_one_of) else {
        return Err(Status::unimplemented("deleting by filter"));
    };
    for id in list.ids {
        collection.points.remove(&uuid_of(id)?);
    }
    Ok(Default::default())
}

fn count(all: &mut Collections, call: CountPoints) -> Result<CountResponse, Status> {
    let count = named(all, &call.collection_name)?.points.len() as u64;
    Ok(CountResponse { result: Some(CountResult { count }), ..Default::default() })
}

fn search(all: &mut Collections, call: QueryPoints) -> Result<QueryResponse, Status> {
    let collection = named(all, &call.collection_name)?;
    let Some(query::Variant::Nearest(VectorInput { variant: Some(vector_input::Variant::Dense(dense)) })) =
        call.query.and_then(|query| query.variant)
    else {
        return Err(Status::unimplemented("queries but for the nearest to a vector"));
    };
    let (query, mut wanted) = (collection.unit(dense)?, Vec::new());
    for condition in call.filter.unwrap_or_default().must {
        let Some(ConditionOneOf::Field(FieldCondition { key, r#match: Some(by), .. })) = condition.condition_one_of
        else {
            return Err(Status::unimplemented("conditions but for a match"));
        };
        // As in Qdrant's strict mode, which its cloud has on.
        let (Some(MatchValue::Keywords(values)), true) = (by.match_value, collection.indexes.contains_key(&key)) else {
            return Err(Status::invalid_argument(format!("{key} has no index of keywords")));
        };
        wanted.push((key, values.strings.into_iter().map(Value::from).collect::<Vec<_>>()));
    }
    let mut result: Vec<_> = (collection.points.iter())
        .filter(|(_, (_, payload))| wanted.iter().all(|(key, any)| payload.get(key).is_some_and(|v| any.contains(v))))
        .map(|(id, (vector, _))| {
            let score = vector.iter().zip(&query).map(|(a, b)| a * b).sum();
            ScoredPoint { id: Some(id.clone().into()), score, ..Default::default() }
        })
        .collect();
    result.sort_by(|a, b| b.score.total_cmp(&a.score));
    result.truncate(call.limit.unwrap_or(10) as usize);
    Ok(QueryResponse { result, ..Default::default() })
}

impl Collection {
    fn unit(&self, DenseVector { data }: DenseVector) -> Result<Vec<f32>, Status> {
        if data.len() as u64 != self.vectors.size {
            return Err(Status::invalid_argument("the vector has the wrong length"));
        }
        let length = data.iter().map(|part| part * part).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Ok(data.iter().map(|part| part / length).collect())
    }
}

fn named<'a>(all: &'a mut Collections, name: &str) -> Result<&'a mut Collection, Status> {
    all.get_mut(name).ok_or_else(|| Status::not_found("no such collection"))
}

fn uuid_of(id: PointId) -> Result<String, Status> {
    match id.point_id_options {
        Some(PointIdOptions::Uuid(id)) if uuid::Uuid::try_parse(&id).is_ok() => Ok(id),
        _ => Err(Status::invalid_argument("the id is no UUID")),
    }
}
