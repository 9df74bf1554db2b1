//! Identifiers. Each is checked when it is parsed, so a value is always safe in a path or a URL.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{what} must be {rule}")]
pub struct InvalidId {
    what: &'static str,
    rule: &'static str,
}

macro_rules! uuid_id {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[schema(value_type = String, format = Uuid)]
        pub struct $name(pub Uuid);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.parse().map(Self).map_err(|_| InvalidId { what: $what, rule: "a UUID" })
            }
        }
    };
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $rule:literal, $valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                let valid: fn(&str) -> bool = $valid;
                if valid(&text) { Ok(Self(text)) } else { Err(InvalidId { what: $what, rule: $rule }) }
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

uuid_id!(UserId, "a user id");
uuid_id!(RunId, "a run id");
uuid_id!(CronId, "a cron id");
uuid_id!(PassageId, "a memory's id");
uuid_id!(
    /// Names a journal entry, and so a checkpoint and a command. It opens with the entry's position
    /// in its thread, so ids sort by age as strings whatever the clocks of the replicas say.
    EntryId,
    "a checkpoint id"
);

text_id!(ThreadId, "a thread id", "1 to 64 letters, digits, hyphens or underscores", |text| {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
});
text_id!(
    /// Names a thread's files at one moment: a BLAKE3 hash.
    SnapshotId,
    "a snapshot id",
    "64 lower-case hexadecimal digits",
    |text| text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
);

impl UserId {
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }
}

impl RunId {
    pub fn random() -> Self {
        Self(Uuid::now_v7())
    }
}

impl CronId {
    pub fn random() -> Self {
        Self(Uuid::now_v7())
    }
}

impl ThreadId {
    pub fn random() -> Self {
        Self(Uuid::now_v7().to_string())
    }
}

impl EntryId {
    /// A new id for the entry at `position` in its thread.
    pub fn at(position: u32) -> Self {
        let mut bytes = Uuid::new_v4().into_bytes();
        bytes[..4].copy_from_slice(&position.to_be_bytes());
        Self(Uuid::new_v8(bytes))
    }

    pub fn position(self) -> u32 {
        self.0.as_fields().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entry_ids_sort_by_position_as_strings() {
        let ids = [1, 9, 10, 255, 256, 70_000].map(|position| EntryId::at(position).to_string());
        assert!(ids.is_sorted());
        assert_eq!(ids[5].parse::<EntryId>().unwrap().position(), 70_000);
    }

    #[test]
    fn a_thread_id_cannot_name_another_folder() {
        for text in ["", "..", "a/b", "a b", "a\0", &"a".repeat(65)] {
            assert!(text.parse::<ThreadId>().is_err(), "{text:?}");
        }
        assert_eq!("my_thread-1".parse::<ThreadId>().unwrap().as_str(), "my_thread-1");
    }
}
