use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::item::{DeleteItem, Item, Items, ListNamespaces, Namespace, Namespaces, PutItem, SearchItems};
use brocket_service::{Json, Query, User};
use brocket_store::runtime::shared_state::{Address, Place, value_of_item};
use serde::Deserialize;
use utoipa_axum::routes;

use super::{Routes, Shared};
use crate::error::{Error, Result};
use crate::items::{self, check_key};
use crate::{limits, query, shared_state};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(put_item, get_item, delete_item))
        .routes(routes!(search_items))
        .routes(routes!(list_namespaces))
}

/// Store an item
#[utoipa::path(put, path = "/store/items", tag = "Store", request_body = PutItem,
    responses((status = 204, description = "Stored")))]
async fn put_item(State(app): Shared, user: User, Json(put): Json<PutItem>) -> Result<StatusCode> {
    let ttl = put.ttl.map(|ttl| query::span("ttl", ttl, Duration::from_secs(60))).transpose()?;
    match Place::of(put.namespace.labels()) {
        Some(place) => {
            let value = Some(value_of_item(put.value));
            shared_state::write_item(&app, user.id, Address { place, key: put.key }, value, ttl).await?;
        }
        None => {
            limits::check_storage(&app, user.id).await?;
            app.store.put_item(user.id, (&put.namespace, check_key(&put.key)?), &put.value, ttl).await?;
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct ItemQuery {
    #[serde(default)]
    namespace: String,
    key: String,
}

/// Get an item
#[utoipa::path(get, path = "/store/items", tag = "Store",
    params(("namespace" = String, Query, description = "Its labels, joined by dots"), ("key" = String, Query)),
    responses((status = 200, description = "The item, or null", body = Option<Item>)))]
async fn get_item(State(app): Shared, user: User, Query(query): Query<ItemQuery>) -> Result<Json<Option<Item>>> {
    let labels: Vec<_> = query.namespace.split_terminator('.').map(str::to_owned).collect();
    let namespace =
        Namespace::try_from(labels).map_err(|cause| Error::Invalid(format!("`namespace` is wrong: {cause}.")))?;
    Ok(Json(app.store.item(user.id, &namespace, check_key(&query.key)?).await?))
}

/// Delete an item
#[utoipa::path(delete, path = "/store/items", tag = "Store", request_body = DeleteItem,
    responses((status = 204, description = "Deleted")))]
async fn delete_item(State(app): Shared, user: User, Json(delete): Json<DeleteItem>) -> Result<StatusCode> {
    match Place::of(delete.namespace.labels()) {
        Some(place) => shared_state::write_item(&app, user.id, Address { place, key: delete.key }, None, None).await?,
        None => app.store.delete_item(user.id, &delete.namespace, check_key(&delete.key)?).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Find items, the last changed first
#[utoipa::path(post, path = "/store/items/search", tag = "Store", request_body = SearchItems,
    responses((status = 200, body = Items)))]
async fn search_items(State(app): Shared, user: User, Json(search): Json<SearchItems>) -> Result<Json<Items>> {
    Ok(Json(Items { items: items::search(&app, user.id, search).await? }))
}

/// List namespaces
#[utoipa::path(post, path = "/store/namespaces", tag = "Store", request_body = ListNamespaces,
    responses((status = 200, body = Namespaces)))]
async fn list_namespaces(State(app): Shared, user: User, Json(list): Json<ListNamespaces>) -> Result<Json<Namespaces>> {
    Ok(Json(Namespaces { namespaces: items::namespaces(&app, user.id, list).await? }))
}
