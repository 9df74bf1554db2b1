use std::time::Duration;

use brocket_store::Db;
use brocket_store::gateway::{GatewayStore, TokenHash};
use brocket_testkit::{Database, Method, answer, databases};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::served::{Served, TOKEN, is_stored};

/// Where the link leads, and the `Set-Cookie` that comes with it.
async fn follow(served: &Served, link: &str) -> (String, Option<String>) {
    let response = served.nobody.request(Method::GET, link).send().await.unwrap();
    let header = |name| response.headers().get(name).map(|value| value.to_str().unwrap().to_owned());
    (header("location").unwrap(), header("set-cookie"))
}

async fn sign_in(served: &Served) -> String {
    follow(served, &served.link().await).await.1.unwrap().split(';').next().unwrap().to_owned()
}

async fn me(served: &Served, header: &str, value: &str) -> u16 {
    answer(served.nobody.request(Method::GET, "/api/auth/me").header(header, value.as_bytes())).await.0
}

#[tokio::test]
async fn a_link_signs_one_of_many_racers_in_and_the_session_lasts_until_sign_out() {
    for database in databases() {
        let served = Served::start(&database).await;
        let link = served.link().await;
        served.nobody.request(Method::HEAD, &link).send().await.unwrap();
        let (won, lost): (Vec<_>, Vec<_>) =
            join_all((0..8).map(|_| follow(&served, &link))).await.into_iter().partition(|(to, _)| to == "/");
        assert_eq!(lost, vec![("/?signin=expired".to_owned(), None); 7], "{database}");
        let (cookie, attributes) = won[0].1.as_ref().unwrap().split_once("; ").unwrap();
        assert_eq!(attributes, "Path=/; Max-Age=2592000; HttpOnly; SameSite=Lax");

        let restarted = Served::start(&database).await;
        assert!(restarted.accounts.first_admin().has_signed_in);
        assert_eq!(restarted.accounts.first_admin().id, served.accounts.first_admin().id);
        assert_eq!(me(&restarted, "cookie", &format!("other=é; {cookie}")).await, 200);
        assert_eq!(
            answer(restarted.nobody.request(Method::POST, "/api/auth/logout").header("cookie", cookie)).await.0,
            204
        );
        assert_eq!(me(&served, "cookie", cookie).await, 401);
    }
}

#[tokio::test]
async fn links_and_sessions_expire_and_neither_stands_in_for_the_other() {
    for database in databases() {
        let store = GatewayStore::new(Db::open(database.url()).await.unwrap());
        let (admin, hour) = (store.first_admin().await.unwrap().id, Duration::from_hours(1));
        let [link, session, old_link, old_session, new] = [1, 2, 3, 4, 5].map(|byte| TokenHash([byte; 32]));
        store.add_link(admin, link, hour).await.unwrap();
        store.add_session(admin, session, hour).await.unwrap();
        assert_eq!(store.session_user(link).await, Ok(None), "{database}");
        assert_eq!(store.redeem_link(session, new, hour).await, Ok(false));
        store.add_link(admin, old_link, Duration::ZERO).await.unwrap();
        assert_eq!(store.redeem_link(old_link, new, hour).await, Ok(false));
        store.add_session(admin, old_session, Duration::ZERO).await.unwrap();
        assert_eq!(store.session_user(old_session).await, Ok(None));
    }
}

#[tokio::test]
async fn the_admin_token_works_in_either_header_and_buys_a_cookie() {
    let database = Database::sqlite();
    let served = Served::start(&database).await;
    assert_eq!(me(&served, "authorization", &format!("bearer {TOKEN}")).await, 200);
    assert_eq!(me(&served, "x-api-key", TOKEN).await, 200);
    for wrong in ["Bearer", "Bearer ", "Bearer the-admin-toke", TOKEN] {
        assert_eq!(me(&served, "authorization", wrong).await, 401, "{wrong}");
    }
    let trade = |token: &str| served.nobody.request(Method::POST, "/api/auth/session").json(&json!({"token": token}));
    assert_eq!(answer(trade("")).await.0, 401);
    assert_eq!(answer(trade(&"a".repeat(10_000))).await.0, 413);
    let behind_tls = trade(TOKEN).header("x-forwarded-proto", "https").send().await.unwrap();
    assert!(behind_tls.headers()["set-cookie"].to_str().unwrap().ends_with("; Secure"));
    let link = served.admin.post("/api/auth/links", json!({})).await;
    let token = link["path"].as_str().unwrap().split_once('=').unwrap().1;
    assert!(!is_stored(&database, token));
    assert_eq!((answer(trade(token)).await.0, answer(trade(token)).await.0), (200, 401));
}

#[tokio::test]
async fn a_cookie_writes_only_from_the_apps_own_origin() {
    let database = Database::sqlite();
    let served = Served::start(&database).await;
    let cookie = sign_in(&served).await;
    assert!(!is_stored(&database, cookie.split_once('=').unwrap().1));
    let cases: [(&[(&str, &str)], u16); 7] = [
        (&[("origin", &served.url)], 200),
        (&[("host", "nas.lan:2026"), ("origin", "http://nas.lan:2026")], 200),
        (&[("sec-fetch-site", "same-origin")], 200),
        (&[("host", "nas.lan:2026"), ("origin", "http://nas.lan:8080")], 403),
        (&[("origin", "https://elsewhere.example")], 403),
        (&[("origin", "null")], 403),
        (&[("sec-fetch-site", "same-site")], 403),
    ];
    for (headers, status) in cases {
        let request = served
            .nobody
            .request(Method::PUT, "/api/tool-policy")
            .header("cookie", &cookie)
            .json(&json!({"default": "ask"}));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        assert_eq!(answer(request).await.0, status, "{headers:?}");
    }
    let planted =
        served.nobody.request(Method::POST, "/api/auth/session").header("origin", "https://elsewhere.example");
    assert_eq!(answer(planted.json(&json!({"token": TOKEN}))).await.0, 403);
}

#[tokio::test]
async fn the_internal_routes_take_no_persons_credential() {
    let database = Database::sqlite();
    let served = Served::start(&database).await;
    assert_eq!(served.admin.call(Method::GET, "/internal/run-settings", Value::Null).await.0, 401);
    assert_eq!(served.admin.call(Method::POST, "/internal/authenticate", json!({"token": TOKEN})).await.0, 401);
}
