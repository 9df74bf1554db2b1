//! `brocket reset-password`

use anyhow::{Context, Result, ensure};
use brocket_protocol::account::{Account, AccountList};
use brocket_service::random_token;
use reqwest::Method;
use serde_json::json;

use crate::api::Api;
use crate::cli::ResetArgs;
use crate::link;
use crate::terminal::{note, say};

/// 120 random bits.
const MADE_UP_CHARS: usize = 20;

pub async fn run(args: &ResetArgs) -> Result<()> {
    let password = if args.stdin { first_line()? } else { random_token()[..MADE_UP_CHARS].to_owned() };
    let is_known = match link::running_server(&args.places)? {
        Some(server) => through(&server.api()?, &args.email, &password).await?,
        None => {
            let (_, store) = link::used_store(&args.places).await?;
            brocket_gateway::reset_password(&store, &args.email, password.clone()).await?
        }
    };
    ensure!(is_known, "No user has the address {}. The first admin's is `admin`.", args.email);
    note!("{} has a new password, and is signed out everywhere.", args.email);
    if !args.stdin {
        say!("{password}");
    }
    Ok(())
}

fn first_line() -> Result<String> {
    let line = std::io::stdin().lines().next().transpose().context("Cannot read the password")?.unwrap_or_default();
    Ok(line.trim_start_matches('\u{feff}').to_owned())
}

async fn through(api: &Api, email: &str, password: &str) -> Result<bool> {
    let AccountList { users } = api.get("/api/users").await?;
    let Some(user) = users.iter().find(|user| user.email == email.trim().to_lowercase()) else { return Ok(false) };
    let change = api.request(Method::PATCH, &format!("/api/users/{}", user.id)).json(&json!({"password": password}));
    api.json::<Account>(change).await?;
    Ok(true)
}
