//! `brocket link`

use anyhow::{Result, ensure};
use brocket_protocol::gateway::SignInLink;
use brocket_store::gateway::GatewayStore;
use serde_json::json;

use crate::cli::Places;
use crate::config::{ALL_IN_ONE_PORT, Config, WorkingFolder};
use crate::data_dir::{Address, DataDir};
use crate::terminal::{note, say};

pub async fn run(places: &Places) -> Result<()> {
    if let Some(server) = running_server(places)? {
        let link: SignInLink = server.api()?.post("/api/auth/links", &json!({})).await?;
        say!("{}{}", server.for_people(), link.path);
        return Ok(());
    }
    let (config, store) = used_store(places).await?;
    let path = brocket_gateway::sign_in_link(&store, store.first_admin().await?.id).await?;
    let url = config.public_url.unwrap_or_else(|| {
        note!(
            "No `brocket serve` is using this data folder, so the address is the usual one. BROCKET_PUBLIC_URL sets it."
        );
        format!("http://127.0.0.1:{ALL_IN_ONE_PORT}")
    });
    say!("{url}{path}");
    Ok(())
}

/// It knows its own database and address, whatever this shell's environment says.
pub fn running_server(places: &Places) -> Result<Option<Address>> {
    Ok(DataDir::choose(places)?.server().filter(|server| !server.passing))
}

/// It makes no database, which a mistyped folder would otherwise get.
pub async fn used_store(places: &Places) -> Result<(Config, GatewayStore)> {
    let config = Config::load(places, WorkingFolder::Read)?;
    ensure!(
        config.default_database().is_none_or(|file| file.exists()),
        "No server has used {} yet. Start `brocket serve`, or give the server's --data-dir or BROCKET_DATABASE_URL.",
        config.data_dir.path().display()
    );
    let store = GatewayStore::new(config.database().await?);
    Ok((config, store))
}
