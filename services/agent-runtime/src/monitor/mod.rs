//! What a person sees of their runs from outside a thread: which are at work or need them, and each one's steps.

mod activity;
mod request;
mod timeline;
mod upshot;

pub(crate) use activity::activity;
pub(crate) use request::request;
pub(crate) use timeline::timeline;
pub(crate) use upshot::{Upshot, Upshots, upshot};

fn start_of(text: &str, chars: usize) -> String {
    let text = text.trim();
    text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
