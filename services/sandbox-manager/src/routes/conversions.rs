//! A document that belongs to no thread, as Markdown.

use axum::body::Body;
use axum::extract::State;
use brocket_documents::Source;
use brocket_service::{Json, Query};
use futures_util::TryStreamExt;
use serde::Deserialize;
use tokio_util::io::StreamReader;

use super::App;
use crate::error::Error;

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
}

pub(super) async fn convert(State(shared): App, Query(file): Query<Named>, body: Body) -> Result<Json<String>, Error> {
    let content = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    // Under a spreadsheet's name, delimited text becomes a table, whose header each passage can then repeat.
    let is_table = [".csv", ".tsv"].iter().any(|ending| file.name.to_ascii_lowercase().ends_with(ending));
    let source = Source { name: if is_table { file.name + ".xls" } else { file.name }, ..Source::default() };
    Ok(Json(shared.converter.convert(content, source).await.map_err(Error::NoText)?.text))
}
