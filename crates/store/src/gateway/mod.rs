//! The gateway's tables: accounts, the models added on the page, and the server's settings.

mod accounts;
mod models;
mod settings;

pub use accounts::{FirstAdmin, TokenHash};
pub use models::SavedModel;

use crate::Db;

#[derive(Clone)]
pub struct GatewayStore {
    db: Db,
}

impl GatewayStore {
    pub fn new(db: Db) -> Self {
        Self { db }
    }
}
