//! Turns a tool's result into one text and its binary parts.

use brocket_protocol::mcp::{McpFile, McpResult};
use serde_json::Value;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MOST_FILES: usize = 8;
const KINDS: [&str; 5] = ["text", "image", "audio", "resource", "resource_link"];

pub(crate) fn read(result: &Value) -> McpResult {
    let (mut texts, mut files) = (Vec::new(), Vec::new());
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    for block in blocks {
        let part = block.get("resource").unwrap_or(block);
        let field = |name: &str| part[name].as_str();
        match (field("text"), field("data").or(field("blob")), field("uri")) {
            (Some(text), _, Some(uri)) if blocks.len() > 1 => texts.push(format!("Resource {uri}:\n{text}")),
            (Some(text), ..) => texts.push(text.to_owned()),
            (_, Some(base64), _) => {
                let media_type = field("mimeType").unwrap_or("application/octet-stream");
                files.push(McpFile { media_type: format!("{media_type:.100}"), base64: base64.into() });
            }
            (.., Some(uri)) => {
                let about: Vec<_> = ["name", "description"].into_iter().filter_map(field).collect();
                texts.push(format!("Resource {uri} ({})", about.join(": ")));
            }
            _ => {}
        }
    }
    // A server should repeat it as text, and many give only a summary there.
    if let Some(data) = result.get("structuredContent").filter(|data| !data.is_null() && !is_told(data, &texts)) {
        texts.push(data.to_string());
    }
    let mut text = texts.join("\n\n");
    if text.len() > MAX_TEXT_BYTES {
        let whole = text.len();
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.push_str(&format!("\n[The result has {whole} bytes, and only its first MiB is kept. Ask for less.]"));
    }
    if files.len() > MOST_FILES {
        text.push_str(&format!("\n[Only the first {MOST_FILES} of {} files are kept.]", files.len()));
        files.truncate(MOST_FILES);
    }
    if text.trim().is_empty() && files.is_empty() {
        text = "The result is empty.".into();
    }
    McpResult { ok: result["isError"] != true, text, files }
}

/// SDKs wrap a result that is no object in one field, which may also be the content itself.
fn is_told(data: &Value, texts: &[String]) -> bool {
    let is_text = |data: &Value| {
        texts.iter().any(|text| data == text || serde_json::from_str::<Value>(text).is_ok_and(|told| told == *data))
    };
    let is_block = |item: &Value| {
        let part = item.get("resource").unwrap_or(item);
        KINDS.iter().any(|kind| item["type"] == *kind)
            && (part["data"].is_string() || part["uri"].is_string() || is_text(&part["text"]))
    };
    let only_field = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    is_text(data)
        || only_field.is_some_and(|field| {
            is_text(field)
                || field.as_array().is_some_and(|all| !all.is_empty() && all.len() <= 64 && all.iter().all(is_block))
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn structured_content_is_added_only_where_the_text_lacks_it() {
        let told = |text: &str, data| read(&json!({"content": [{"text": text}], "structuredContent": data})).text;
        assert_eq!(told("{ \"a\": 1 }", json!({"a": 1})), "{ \"a\": 1 }");
        assert_eq!(told("Hi", json!({"result": "Hi"})), "Hi");
        assert_eq!(told("Hi", json!({"content": [{"type": "text", "text": "Hi"}]})), "Hi");
        let bytes = json!([{"type": "resource", "resource": {"uri": "a:b", "blob": "AA=="}}]);
        assert_eq!(read(&json!({"content": bytes, "structuredContent": {"content": bytes}})).text, "");
        assert_eq!(told("Found one.", json!({"all": [{"type": "a", "uri": "b"}]})).lines().count(), 3);
        assert_eq!(told("Found one.", json!({"a": 1})), "Found one.\n\n{\"a\":1}");
    }

    #[test]
    fn a_result_is_cut_to_its_limits_and_says_so() {
        let mut content = vec![json!({"type": "image", "data": "AA=="}); 9];
        content.push(json!({"text": "€".repeat(400_000)}));
        let result = read(&json!({"content": content, "isError": true}));
        assert_eq!((result.ok, result.files.len()), (false, 8));
        assert!(result.text.len() < MAX_TEXT_BYTES + 200 && result.text.contains("has 1200000 bytes"));
        assert!(result.text.ends_with("first 8 of 9 files are kept.]"));
    }
}
