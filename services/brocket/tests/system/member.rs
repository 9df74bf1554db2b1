//! A signed-in user who is no admin.

use std::process::Command;

use brocket_testkit::{Api, Method, Stack, answer};
use serde_json::{Value, json};

/// There is no way to make a second account yet, so a session is given to one in the database.
const DEMOTE: &str = "import sqlite3, sys, uuid\nuser = str(uuid.uuid4())\nwith sqlite3.connect(sys.argv[1]) as db:\n \
    db.execute(\"INSERT INTO users (owner_id, login, admin, created_at) VALUES (?, 'member', 0, 0)\", [user])\n \
    db.execute('UPDATE credentials SET owner_id = ?', [user])";

pub struct Member {
    api: Api,
    cookie: String,
}

impl Member {
    /// It restarts the stack, which must be on SQLite.
    pub async fn of(stack: &Stack) -> Self {
        let api = stack.api().with_token(None);
        let signed_in =
            api.request(Method::POST, "/api/auth/session").json(&json!({"token": stack.token()})).send().await;
        let cookie = signed_in.unwrap().headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
        stack.stop().await;
        let demoted = Command::new("python3").args(["-c", DEMOTE]).arg(stack.data_dir().join("brocket.db")).status();
        assert!(demoted.unwrap().success());
        stack.start().await;
        Self { api, cookie }
    }

    pub async fn call(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let request = self.api.request(method, path).header("cookie", &self.cookie);
        answer(request.header("sec-fetch-site", "same-origin").json(&body)).await
    }
}
