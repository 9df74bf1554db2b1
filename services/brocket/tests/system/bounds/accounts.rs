//! Users, their credentials and their exports.

use brocket_testkit::{Method, PASSWORD, answer, ask};
use futures_util::future::{join_all, select_all};
use serde_json::json;

use super::{Route, assert_refused, bytes, characters, fills, pages_up_to, takes};
use crate::setup;

#[tokio::test]
async fn credentials_invitations_and_open_routes_are_bounded() {
    let stack = setup().start().await;
    let (api, nobody) = (stack.api(), stack.api().with_token(None));
    let users = Route::post(&api, "/api/users");
    let user = |email: &str, password: &str| json!({"email": email, "password": password, "role": "member"});
    users.takes(254, (422, "at most 254 bytes"), |n| user(&format!("{}@b", bytes(n - 2)), PASSWORD)).await;
    users.takes(256, (422, "8 to 256 characters"), |n| user(&format!("{n}@example.com"), &characters(n))).await;
    users.refuses((422, "8 to 256 characters"), user("short@example.com", &characters(7))).await;

    let keys = Route::post(&api, "/api/account/keys");
    keys.takes(100, (422, "1 to 100 characters"), |n| json!({"name": characters(n)})).await;
    keys.takes(3650, (422, "1 to 3650"), |n| json!({"name": "a", "expires_in_days": n})).await;
    pages_up_to(&api, "/api/audit?limit=", 500, "1 to 500").await;

    let padded = |path: &str, token: &str, length: usize| {
        let body = format!("{:<length$}", json!({"token": token}).to_string());
        answer(nobody.request(Method::POST, path).header("content-type", "application/json").body(body))
    };
    takes(8192, (413, "8192 bytes"), async |n| padded("/api/auth/session", stack.token(), n).await).await;
    assert_eq!(padded("/api/shares/open", "none", 1024).await.0, 404);
    assert_refused(padded("/api/shares/open", "none", 1025).await, (413, "1024 bytes"));

    let invite = Route::post(&api, "/api/invitations");
    fills(500, (409, "500 invitations"), async |_| invite.send(json!({})).await).await;
}

#[tokio::test]
async fn a_budget_of_cost_that_is_spent_refuses_a_run() {
    let stack = setup().start().await;
    let (admin, ann) = (stack.api(), stack.api().member("ann").await);
    let limits = Route::put(&admin, &format!("/api/users/{}/limits", ann.user_id().await));
    assert_eq!(limits.send(json!({"monthly_cost": 0})).await.0, 200);
    Route::post(&ann, "/api/langgraph/runs/wait").refuses((429, "monthly budget of 0"), ask("Hello.")).await;
}

#[tokio::test]
async fn a_fifth_export_at_once_is_refused() {
    let stack = setup().services(1).start().await;
    let api = stack.api();
    // An export holds its place while it waits for the manager.
    stack.manager().pause();
    let exports = (0..5).map(|_| Box::pin(answer(api.request(Method::GET, "/api/account/export"))));
    let (first, _, others) = select_all(exports).await;
    stack.manager().resume();
    assert_refused(first, (429, "4 exports"));
    assert_eq!(join_all(others).await.into_iter().map(|(status, _)| status).collect::<Vec<_>>(), [200; 4]);
}
