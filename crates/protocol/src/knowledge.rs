//! The knowledge base: documents that the agent can search and cite in any thread.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KnowledgeDocument {
    #[schema(value_type = String, format = Uuid)]
    pub document_id: Uuid,
    pub name: String,
    /// Of the file, in bytes.
    pub size: u32,
    /// A PDF's pages or a deck's slides. Null for what has neither.
    pub pages: Option<u32>,
    /// How many of the pages could not be read, as in a scan.
    pub unread_pages: u32,
    /// How many pieces it is searched in.
    pub passages: u32,
    /// Every user can search and read it.
    pub published: bool,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KnowledgeDocuments {
    /// The caller's own and the published ones, newest first.
    pub documents: Vec<KnowledgeDocument>,
    /// The largest file that is taken, in bytes.
    pub max_size: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PublishDocument {
    pub published: bool,
}

/// One page of a document's text, or one part of a document that has no pages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DocumentText {
    pub document: KnowledgeDocument,
    /// From 1.
    pub page: u32,
    pub last_page: u32,
    /// Markdown.
    pub text: String,
}
