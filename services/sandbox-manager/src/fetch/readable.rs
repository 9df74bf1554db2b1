//! From a download to text. The converter reads it, apart from this process.

use brocket_documents::Source;
use percent_encoding::percent_decode_str;

use super::Document;
use super::download::Download;
use crate::Shared;

const LONGEST_TITLE: usize = 200;

pub(super) async fn document(shared: &Shared, download: Download) -> Result<Document, String> {
    let Download { url, via, content_type, bytes } = download;
    let mut parts = content_type.split(';').map(|part| part.trim().to_lowercase());
    let media_type = parts.next().filter(|it| !it.is_empty());
    let charset = parts.find_map(|part| Some(part.strip_prefix("charset=")?.trim_matches(['"', '\'']).to_owned()));
    let name = percent_decode_str(url.path().rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned();
    let advice = match media_type.as_deref() {
        Some("text/html") => "It may need a browser that runs scripts. Use another source.",
        _ => "To examine the file itself, download it with curl.",
    };
    let source = Source { name, media_type, charset, base_url: Some(url.to_string()), readable: true };
    let markdown = shared.converter.convert(&bytes[..], source).await;
    let markdown = markdown.map_err(|why| format!("It was downloaded, but gave no text. {why} {advice}"))?;
    let title = markdown.title.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(Document { url, via, title: title.chars().take(LONGEST_TITLE).collect(), text: markdown.text })
}
