//! What admins do to users.

use axum::extract::State;
use brocket_protocol::account::{Account, AccountList, ChangeUser, CreateUser};
use brocket_protocol::gateway::Deleted;
use brocket_protocol::id::UserId;
use brocket_service::{Admin, ApiError, Json, Path};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::erase;
use crate::state::{App, store_failure};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(users_list, users_add)).routes(routes!(users_change, users_delete))
}

/// List the users (admin)
#[utoipa::path(get, path = "/api/users", tag = "Users", responses((status = 200, body = AccountList)))]
async fn users_list(State(app): State<App>, _: Admin) -> Result<Json<AccountList>, ApiError> {
    Ok(Json(AccountList { users: app.accounts.store.users().await.map_err(store_failure)? }))
}

/// Add a user (admin)
#[utoipa::path(post, path = "/api/users", tag = "Users", responses((status = 200, body = Account)))]
async fn users_add(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(new): Json<CreateUser>,
) -> Result<Json<Account>, ApiError> {
    app.accounts.add_user(admin.id, new).await.map(Json)
}

/// Change a user's role or password, or disable them (admin)
#[utoipa::path(patch, path = "/api/users/{user_id}", tag = "Users", params(("user_id" = String, Path)),
    responses((status = 200, body = Account)))]
async fn users_change(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(id): Path<UserId>,
    Json(change): Json<ChangeUser>,
) -> Result<Json<Account>, ApiError> {
    let account = app.accounts.change_user(admin.id, id, change).await?;
    if account.disabled {
        crate::accounts::erase::halt(&app, id).await?;
    }
    Ok(Json(account))
}

/// Delete a user and everything of theirs (admin)
#[utoipa::path(delete, path = "/api/users/{user_id}", tag = "Users", params(("user_id" = String, Path)),
    responses((status = 200, body = Deleted)))]
async fn users_delete(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(id): Path<UserId>,
) -> Result<Json<Deleted>, ApiError> {
    erase::another(&app, admin.id, id).await?;
    Ok(Json(Deleted::of(format_args!("user {id}"))))
}
