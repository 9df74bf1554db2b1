//! What people think of the answers that they got.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{RunId, ThreadId, UserId};
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GiveFeedback {
    /// 1 or -1.
    pub rating: i64,
    /// At most 4,000 characters.
    pub comment: Option<String>,
}

/// A run has one at most.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Feedback {
    pub feedback_id: String,
    pub thread_id: ThreadId,
    pub run_id: RunId,
    pub user_id: UserId,
    pub rating: i64,
    pub comment: Option<String>,
    /// When it was last given.
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FeedbackReport {
    pub positive: u32,
    pub negative: u32,
    /// One page, newest first.
    pub feedback: Vec<Feedback>,
}
