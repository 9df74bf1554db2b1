//! The OpenAPI document of everything that a client can call.

use brocket_protocol::error::ErrorBody;
use brocket_service::user::SESSION_COOKIE;
use serde_json::{Value, json};
use utoipa::OpenApi;

#[derive(OpenApi)]
#[openapi(components(schemas(ErrorBody)))]
struct Shared;

/// The gateway's routes merged with `others`, which are those of the services behind the same address.
pub fn openapi(others: utoipa::openapi::OpenApi) -> Value {
    let mut document = json!(Shared::openapi().merge_from(crate::routes::described()).merge_from(others));
    document["info"] = json!({
        "title": "Brocket",
        "version": env!("CARGO_PKG_VERSION"),
        "description": "Send a token as `Authorization: Bearer` or `x-api-key`. A refusal is JSON with `detail`. \
                        Point a LangGraph SDK at `/api/langgraph`.",
        "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
    });
    document["components"]["securitySchemes"] = json!({
        "bearer": {"type": "http", "scheme": "bearer"},
        "api_key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
        "cookie": {"type": "apiKey", "in": "cookie", "name": SESSION_COOKIE},
    });
    document["security"] = json!([{"bearer": []}, {"api_key": []}, {"cookie": []}]);
    let refusal = json!({
        "description": "The cause, and what to do about it",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorBody"}}},
    });
    let items = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in items.filter_map(Value::as_object_mut).flat_map(|item| item.values_mut()) {
        if let Some(responses) = operation.get_mut("responses").and_then(Value::as_object_mut) {
            responses.entry("default").or_insert_with(|| refusal.clone());
        }
    }
    document
}
