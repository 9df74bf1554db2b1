//! Users, passwords, sessions, keys, invitations and the audit log.

use std::io::Write;
use std::process::Stdio;

use brocket_testkit::{Api, Method, PASSWORD, Stack, Step, answer, ask};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::both_shapes;
use crate::client::{carry_on, each, status_of};

const ANN: &str = "ann@example.com";

async fn log_in(api: &Api, email: &str, password: &str) -> Result<Api, u16> {
    let login = json!({"email": email, "password": password});
    match api.with_token(None).call(Method::POST, "/api/auth/login", login).await {
        (200, signed_in) => Ok(api.with_token(signed_in["token"].as_str())),
        (status, _) => Err(status),
    }
}

async fn works(api: &Api) -> bool {
    let status = status_of(api, Method::GET, "/api/auth/me", Value::Null).await;
    assert!(status == 200 || status == 401, "{status}");
    status == 200
}

/// Oldest first.
async fn audit(admin: &Api, query: &str) -> Vec<String> {
    let page = admin.get(&format!("/api/audit?{query}")).await;
    let line = |entry: &Value| format!("{}: {}", entry["email"].as_str().unwrap(), entry["detail"].as_str().unwrap());
    page["entries"].as_array().unwrap().iter().rev().map(line).collect()
}

/// Every row and file that the server keeps, as a backup has them.
pub fn everything_kept(stack: &Stack) -> String {
    let file = stack.folder().join(format!("{}.tar.gz", uuid::Uuid::new_v4()));
    let saved = stack.command().arg("backup").arg(&file).output().unwrap();
    assert!(saved.status.success(), "{saved:?}");
    String::from_utf8_lossy(&std::process::Command::new("gzip").arg("-dc").arg(file).output().unwrap().stdout).into()
}

#[tokio::test]
async fn sessions_and_keys_work_until_they_are_revoked_and_none_is_stored_or_logged() {
    for setup in both_shapes() {
        let stack = setup.env("BROCKET_LOG", "brocket=debug").start().await;
        let (admin, nobody) = (stack.api(), stack.api().with_token(None));
        let ann = admin.member("ann").await;
        let at_ann = format!("/api/users/{}", ann.user_id().await);
        for (email, password, role, status) in [
            (" ANN@example.com", PASSWORD, "member", 409),
            ("admin", PASSWORD, "member", 422),
            ("bo@example.com", "short", "member", 422),
            ("bo@example.com", PASSWORD, "owner", 422),
        ] {
            let new = json!({"email": email, "password": password, "role": role});
            assert_eq!(status_of(&admin, Method::POST, "/api/users", new).await, status, "{email} {password} {role}");
        }

        let login = || {
            nobody
                .request(Method::POST, "/api/auth/login")
                .json(&json!({"email": "Ann@Example.com", "password": PASSWORD}))
        };
        let planted = login().header("origin", "https://elsewhere.example").send().await.unwrap();
        assert!(planted.status() == 200 && !planted.headers().contains_key("set-cookie"));
        let token = answer(login()).await.1["token"].as_str().unwrap().to_owned();
        let (second, (signed, _)) = (admin.with_token(Some(&token)), token.rsplit_once('.').unwrap());
        assert!(token.starts_with("eyJ") && !works(&admin.with_token(Some(&format!("{signed}.")))).await);
        second.thread().await;
        second.post("/api/auth/logout", Value::Null).await;
        assert_eq!([works(&second).await, works(&ann).await], [false, true]);

        let key = ann.post("/api/account/keys", json!({"name": "<b>CI</b>", "expires_in_days": 30})).await;
        let script = admin.with_token(key["key"].as_str());
        script.thread().await;
        let listed = ann.get("/api/account/keys").await["keys"][0].take();
        assert!(listed["used_at"].is_string() && listed["expires_at"].is_string() && listed.get("key").is_none());
        for wrong in [json!({"name": " "}), json!({"name": "a\0"}), json!({"name": "a", "expires_in_days": 0})] {
            assert_eq!(status_of(&ann, Method::POST, "/api/account/keys", wrong).await, 422);
        }
        let (kept, logs) = (everything_kept(&stack), stack.processes().iter().map(|process| process.log()));
        assert!(kept.contains("$argon2id$v=19$m=19456,t=2,p=1$"));
        for text in logs.chain([kept]) {
            assert!([PASSWORD, &token, key["key"].as_str().unwrap()].iter().all(|secret| !text.contains(secret)));
        }

        let third = log_in(&admin, ANN, PASSWORD).await.unwrap();
        let change = |current| json!({"current_password": current, "new_password": "cafe\u{301} au lait"});
        assert_eq!(status_of(&ann, Method::PUT, "/api/account/password", change("a guess")).await, 403);
        assert_eq!(status_of(&ann, Method::PUT, "/api/account/password", change(PASSWORD)).await, 204);
        assert_eq!([works(&ann).await, works(&third).await, works(&script).await], [true, false, true]);
        assert_eq!(log_in(&admin, ANN, PASSWORD).await.err(), Some(401));

        let patch = async |path: &str, change| status_of(&admin, Method::PATCH, path, change).await;
        for (role, status) in [("admin", 200), ("member", 403)] {
            assert_eq!(patch(&at_ann, json!({"role": role})).await, 200);
            assert_eq!(status_of(&ann, Method::GET, "/api/users", Value::Null).await, status);
        }
        assert_eq!(patch(&at_ann, json!({"disabled": true})).await, 200);
        assert_eq!([works(&ann).await, works(&script).await], [false, false]);
        assert_eq!(log_in(&admin, ANN, "café au lait").await.err(), Some(403));
        assert_eq!(patch(&at_ann, json!({"disabled": false})).await, 200);
        assert_eq!([works(&ann).await, works(&script).await], [false, true]);

        let ann = log_in(&admin, ANN, "café au lait").await.unwrap();
        assert_eq!(status_of(&script, Method::DELETE, "/api/account/sessions", Value::Null).await, 204);
        let at_key = format!("/api/account/keys/{}", key["id"].as_str().unwrap());
        assert_eq!(status_of(&script, Method::DELETE, &at_key, Value::Null).await, 200);
        assert_eq!([works(&ann).await, works(&script).await], [false, false]);

        let at_first = format!("/api/users/{}", admin.user_id().await);
        assert_eq!(patch(&at_first, json!({"role": "member"})).await, 409);
        assert_eq!(status_of(&admin, Method::DELETE, &at_first, Value::Null).await, 409);
        let keys =
            join_all((0..52).map(|_| status_of(&admin, Method::POST, "/api/account/keys", json!({"name": "a"}))));
        assert_eq!(keys.await.into_iter().filter(|status| *status != 200).collect::<Vec<_>>(), [409, 409]);
    }
}

#[tokio::test]
async fn wrong_passwords_are_throttled_through_a_restart_until_the_command_line_resets_one() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let admin = stack.api();
        let ann = admin.member("ann").await;
        for email in [ANN, "nobody@example.com"] {
            let tries = join_all((0..12).map(|_| log_in(&admin, email, "a wrong guess"))).await;
            let count = |status| tries.iter().filter(|tried| tried.as_ref().err() == Some(&status)).count();
            assert_eq!([count(401), count(429)], [10, 2], "{email}");
        }
        stack.gateway().kill();
        stack.start().await;
        let right = admin
            .request(Method::POST, "/api/auth/login")
            .json(&json!({"email": " ANN@example.com", "password": PASSWORD}));
        let refused = right.send().await.unwrap();
        let wait: u32 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!(refused.status() == 429 && (1..=601).contains(&wait), "{refused:?}");
        assert_eq!(log_in(&admin, "ann\0@example.com", PASSWORD).await.err(), Some(401));
        assert!(works(&ann).await);
        assert_eq!(audit(&admin, "kind=failed_sign_in").await, ["ann@example.com: Wrong password"; 10]);

        let reset = |arguments: &[&str], input: &str| {
            let mut command = stack.command();
            command.arg("reset-password").args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = command.stderr(Stdio::null()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
            let output = child.wait_with_output().unwrap();
            output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().to_owned())
        };
        assert_eq!([reset(&["bo@example.com"], ""), reset(&[ANN, "--stdin"], "short\n")], [None, None]);
        assert!(log_in(&admin, ANN, &reset(&[ANN], "").unwrap()).await.is_ok());
        assert!(!works(&ann).await);
        assert_eq!(reset(&["admin", "--stdin"], "\u{feff}from a pipe \r\n").unwrap(), "");
        assert_eq!(log_in(&admin, "admin", "from a pipe ").await.unwrap().user_id().await, admin.user_id().await);
    }
}

#[tokio::test]
async fn an_invitation_makes_one_user_and_the_audit_log_tells_who_did_what() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (admin, nobody) = (stack.api(), stack.api().with_token(None));
        let sign_up = async |invitation: &Value, email: &str| {
            let answer = json!({"token": invitation["token"], "email": email, "password": PASSWORD});
            nobody.call(Method::POST, "/api/auth/signup", answer).await
        };
        let named = admin.post("/api/invitations", json!({"email": ANN, "role": "admin"})).await;
        assert_eq!(nobody.post("/api/auth/invitation", json!({"token": named["token"]})).await["email"], ANN);
        assert_eq!(sign_up(&named, "bo@example.com").await.0, 403);
        let joined = sign_up(&named, ANN).await.1;
        let (ann, ann_id) = (admin.with_token(joined["token"].as_str()), joined["user"]["id"].as_str().unwrap());

        let (open, hers) =
            (admin.post("/api/invitations", json!({})).await, ann.post("/api/invitations", json!({})).await);
        assert_eq!(sign_up(&open, ANN).await.0, 409);
        let racers = join_all(["a@example.com", "b@example.com", "c@example.com"].map(|email| sign_up(&open, email)));
        let (won, lost): (Vec<_>, Vec<_>) = racers.await.into_iter().partition(|(status, _)| *status == 200);
        assert_eq!((&won[0].1["user"]["role"], won.len(), lost[0].0, lost[1].0), (&json!("member"), 1, 404, 404));
        assert_eq!(each(&admin.get("/api/invitations").await["invitations"], "id"), json!([hers["id"]]));

        let policy = json!({"tools": {"bash": "ask"}});
        assert_eq!(status_of(&ann, Method::PUT, "/api/tool-policy", policy).await, 200);
        assert_eq!(status_of(&ann, Method::PUT, "/api/tool-policy", json!({})).await, 422);
        let (thread, calls) = (ann.thread().await, Step::bash("echo private").call("bash", json!({"command": "id"})));
        ann.wait(&thread, ask(&stack.model.script([calls, Step::say("Done.")]))).await;
        let decisions = json!([{"type": "approve"}, {"type": "reject"}]);
        ann.wait(&thread, carry_on(json!({"command": {"resume": {"decisions": decisions}}}))).await;
        let hers_alone = [
            "With an invitation, as a new admin",
            "Invited anyone with the link as member",
            "PUT /api/tool-policy",
            &format!("Approved bash in the thread {thread}"),
            &format!("Rejected bash in the thread {thread}"),
        ];
        assert_eq!(audit(&admin, &format!("user_id={ann_id}")).await, hers_alone.map(|what| format!("{ANN}: {what}")));

        let (all, first) = (audit(&admin, "").await, admin.get("/api/audit?limit=3").await);
        assert_eq!(audit(&admin, &format!("before={}", first["next"].as_str().unwrap())).await, all[..all.len() - 3]);
        assert_eq!(status_of(&admin, Method::GET, "/api/audit?limit=0", Value::Null).await, 422);

        admin.call(Method::PATCH, &format!("/api/users/{ann_id}"), json!({"role": "member"})).await;
        assert_eq!(sign_up(&hers, "d@example.com").await.0, 404);
    }
}
