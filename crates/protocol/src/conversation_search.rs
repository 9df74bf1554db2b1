//! Finding a thread by its title, or by what was said in it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::ThreadId;
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SearchConversations {
    /// At most 500 characters.
    pub query: String,
    /// 20 by default, 100 at most.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FoundConversation {
    pub thread_id: ThreadId,
    pub title: Option<String>,
    pub updated_at: Timestamp,
    pub archived: bool,
    /// The message that fits best. Null when only the title matches.
    pub message_id: Option<String>,
    /// The part of that message around the query's words.
    pub snippet: Option<String>,
}
