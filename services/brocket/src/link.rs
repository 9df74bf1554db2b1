//! `brocket link`

use anyhow::{Result, ensure};
use brocket_gateway::Accounts;
use brocket_protocol::gateway::SignInLink;
use brocket_store::gateway::GatewayStore;
use serde_json::json;

use crate::cli::Places;
use crate::config::{ALL_IN_ONE_PORT, Config, WorkingFolder};
use crate::data_dir::DataDir;
use crate::terminal::{note, say};

pub async fn run(places: &Places) -> Result<()> {
    // A running server knows its own database and address, whatever this shell's environment says.
    if let Some(server) = DataDir::choose(places)?.server().filter(|server| !server.passing) {
        let link: SignInLink = server.api()?.post("/api/auth/links", &json!({})).await?;
        say!("{}{}", server.for_people(), link.path);
        return Ok(());
    }
    let config = Config::load(places, WorkingFolder::Read)?;
    ensure!(
        config.default_database().is_none_or(|file| file.exists()),
        "No server has used {} yet. Start `brocket serve`, or give the server's --data-dir or BROCKET_DATABASE_URL.",
        config.data_dir.path().display()
    );
    let accounts = Accounts::open(GatewayStore::new(config.database().await?), &[]).await?;
    let path = accounts.link(accounts.first_admin().id).await?;
    let url = config.public_url.unwrap_or_else(|| {
        note!(
            "No `brocket serve` is using this data folder, so the address is the usual one. BROCKET_PUBLIC_URL sets it."
        );
        format!("http://127.0.0.1:{ALL_IN_ONE_PORT}")
    });
    say!("{url}{path}");
    Ok(())
}
