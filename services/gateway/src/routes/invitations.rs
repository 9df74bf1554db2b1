//! Making and withdrawing invitations. `auth` has the open routes that accept one.

use axum::extract::State;
use brocket_protocol::account::{CreateInvitation, InvitationList, NewInvitation};
use brocket_protocol::gateway::Deleted;
use brocket_service::{Admin, ApiError, Json, Path};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::{App, store_failure};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(invitations_list, invitations_add)).routes(routes!(invitations_withdraw))
}

/// List the invitations that can still be accepted (admin)
#[utoipa::path(get, path = "/api/invitations", tag = "Users", responses((status = 200, body = InvitationList)))]
async fn invitations_list(State(app): State<App>, _: Admin) -> Result<Json<InvitationList>, ApiError> {
    Ok(Json(InvitationList { invitations: app.accounts.store.invitations().await.map_err(store_failure)? }))
}

/// Make a link with which one person makes an account (admin)
#[utoipa::path(post, path = "/api/invitations", tag = "Users", responses((status = 200, body = NewInvitation)))]
async fn invitations_add(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(new): Json<CreateInvitation>,
) -> Result<Json<NewInvitation>, ApiError> {
    app.accounts.invite(admin.id, new).await.map(Json)
}

/// Withdraw an invitation (admin)
#[utoipa::path(delete, path = "/api/invitations/{invitation_id}", tag = "Users",
    params(("invitation_id" = String, Path)), responses((status = 200, body = Deleted)))]
async fn invitations_withdraw(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    app.accounts.withdraw(admin.id, &id).await.map(|()| Json(Deleted::of("the invitation")))
}
