//! Turns documents and web pages into Markdown. Whoever sent a file may have built it to do harm, so each
//! is read by a process of its own, which is confined and has limits of time and memory.
//!
//! This crate knows nothing of threads, HTTP or where files are kept.

mod child;
mod confine;
mod converter;
mod html;
mod kind;
mod markdown;
mod office;
mod package;
mod pdf;
mod sheets;
mod why;

use serde::{Deserialize, Serialize};

pub use self::child::serve_one;
pub use self::converter::{Converter, Limits};
pub use self::kind::{SAMPLE_BYTES, is_document};
pub use self::sheets::{Row, Sheet};
pub use self::why::Why;

/// What is known of a file beside its bytes. Where they disagree, the bytes win.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Source {
    /// A file's name, or the last part of a URL's path.
    pub name: String,
    /// Such as `text/html`, with no parameters.
    pub media_type: Option<String>,
    /// The label of the encoding that a header gave.
    pub charset: Option<String>,
    /// What a page's links are relative to.
    pub base_url: Option<String>,
    /// Keep only a page's main content.
    pub readable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Markdown {
    pub text: String,
    /// Of a web page or a PDF that has one.
    pub title: Option<String>,
}

/// As much of a document as a page can show at once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Preview {
    Sheets(Vec<Sheet>),
    Markdown { text: String, truncated: bool },
}
