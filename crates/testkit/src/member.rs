//! Users who are no admins.

use serde_json::json;

use crate::Api;

/// Of every user that [`Api::member`] makes.
pub const PASSWORD: &str = "correct horse battery";

impl Api {
    /// As an admin, adds the member `NAME@example.com` and signs them in.
    pub async fn member(&self, name: &str) -> Api {
        let email = format!("{name}@example.com");
        self.post("/api/users", json!({"email": email, "password": PASSWORD, "role": "member"})).await;
        let login = self.with_token(None).post("/api/auth/login", json!({"email": email, "password": PASSWORD})).await;
        self.with_token(Some(login["token"].as_str().expect("a sign-in gives a token")))
    }

    pub async fn user_id(&self) -> String {
        self.get("/api/auth/me").await["id"].as_str().expect("a user has an id").into()
    }
}
