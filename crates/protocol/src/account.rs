//! Users, their passwords, keys and invitations, and the audit log.
//!
//! A type that holds a secret has no `Debug`, so that it cannot be logged.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::UserId;
use crate::time::Timestamp;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UserRole {
    Admin,
    #[default]
    Member,
}

impl UserRole {
    pub fn of(admin: bool) -> Self {
        if admin { Self::Admin } else { Self::Member }
    }

    pub fn is_admin(self) -> bool {
        self == Self::Admin
    }

    pub fn name(self) -> &'static str {
        if self.is_admin() { "admin" } else { "member" }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub id: UserId,
    /// `admin` for the first admin.
    pub email: String,
    pub role: UserRole,
    /// The account that the server starts with, and that `BROCKET_ADMIN_TOKEN` stands for. It stays an admin.
    pub first_admin: bool,
    pub disabled: bool,
    pub has_password: bool,
    pub created_at: Timestamp,
    pub signed_in_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AccountList {
    pub users: Vec<Account>,
}

#[derive(Deserialize, ToSchema)]
pub struct CreateUser {
    pub email: String,
    pub password: String,
    /// By default a member.
    pub role: Option<UserRole>,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeUser {
    pub role: Option<UserRole>,
    /// Disabling ends the user's sessions and suspends their keys.
    pub disabled: Option<bool>,
    /// A new password ends the user's sessions.
    pub password: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Login {
    pub email: String,
    pub password: String,
}

#[derive(Serialize, ToSchema)]
pub struct SignedIn {
    /// A JWT, to be sent as `Authorization: Bearer`.
    pub token: String,
    /// In seconds.
    pub expires_in: u64,
    pub user: Account,
}

#[derive(Deserialize, ToSchema)]
pub struct ChangePassword {
    /// Needed unless the account has no password yet.
    pub current_password: Option<String>,
    pub new_password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct DeleteAccount {
    /// The account's own, as a sign that this is meant.
    pub email: String,
    /// Needed unless the account has no password.
    pub password: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PersonalKey {
    pub id: String,
    pub name: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// To within an hour.
    pub used_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PersonalKeyList {
    pub keys: Vec<PersonalKey>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreatePersonalKey {
    pub name: String,
    /// Left out, it works until it is revoked.
    pub expires_in_days: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct NewPersonalKey {
    /// Shown only here. Send it as `Authorization: Bearer` or `x-api-key`.
    pub key: String,
    #[serde(flatten)]
    pub about: PersonalKey,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    pub id: String,
    /// The only address that can accept it. Null lets the invited person choose.
    pub email: Option<String>,
    pub role: UserRole,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InvitationList {
    pub invitations: Vec<Invitation>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateInvitation {
    pub email: Option<String>,
    /// By default a member.
    pub role: Option<UserRole>,
}

#[derive(Serialize, ToSchema)]
pub struct NewInvitation {
    /// Shown only here. It works once, within a week.
    pub token: String,
    /// The link with the token, to be put after the server's address.
    pub path: String,
    #[serde(flatten)]
    pub about: Invitation,
}

#[derive(Deserialize, ToSchema)]
pub struct AcceptInvitation {
    pub token: String,
    pub email: String,
    pub password: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    SignIn,
    FailedSignIn,
    /// An answer to a run that asked, whether yes or no.
    Approval,
    Setting,
    /// Users, invitations, passwords, keys and exports.
    Account,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: String,
    pub at: Timestamp,
    pub user_id: UserId,
    /// The user's at that time.
    pub email: String,
    pub kind: AuditKind,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    /// As `before`, it gives the next page.
    pub next: Option<String>,
}

/// Something for the audit log. One with an `id` that is there already is dropped, so it can be sent again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditNote {
    pub id: String,
    pub user: UserId,
    pub kind: AuditKind,
    pub detail: String,
}
