//! Renders an OpenAPI document as one HTML page, with no script and nothing to fetch.

use std::collections::BTreeMap;

use serde_json::Value;

pub(crate) fn page(document: &Value) -> String {
    let mut topics = BTreeMap::<String, String>::new();
    for (path, item) in entries(&document["paths"]) {
        for (method, operation) in entries(item).filter(|(_, operation)| operation.get("responses").is_some()) {
            let topic = escape(operation["tags"][0].as_str().unwrap_or("Other"));
            topics.entry(topic).or_default().push_str(&route(method, path, operation));
        }
    }
    let types = entries(&document["components"]["schemas"]).map(|(name, schema)| definition(&escape(name), schema));
    let topics = topics.into_iter().chain([("Types".to_owned(), types.collect())]);
    let (mut menu, mut body) = (String::new(), String::new());
    for (index, (topic, content)) in topics.enumerate() {
        menu += &format!("<a href=\"#topic-{index}\">{topic}</a> ");
        body += &format!("<h2 id=\"topic-{index}\">{topic}</h2>{content}");
    }
    format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><title>Brocket API</title>\
         <style>{}</style><main><h1>Brocket API</h1><p>{} The same as <a href=\"/api/openapi.json\">OpenAPI</a>.</p>\
         <nav>{menu}</nav>{body}</main></html>",
        include_str!("reference.css"),
        prose(&document["info"]["description"]),
    )
}

fn route(method: &str, path: &str, operation: &Value) -> String {
    let parameters = items(&operation["parameters"]).map(|parameter| {
        let name = format!("<code>{}</code> <small>{}</small>", prose(&parameter["name"]), prose(&parameter["in"]));
        row(&name, &shape(&parameter["schema"]), parameter)
    });
    let body = operation.get("requestBody").map(|body| row("Body", &content(body), body));
    let replies = entries(&operation["responses"])
        .map(|(status, reply)| row(&format!("Reply {}", escape(status)), &content(reply), reply));
    format!(
        "<details><summary><b>{}</b><code>{}</code><span>{}</span></summary><p>{}</p><table>{}</table></details>",
        escape(&method.to_uppercase()),
        escape(path),
        prose(&operation["summary"]),
        prose(&operation["description"]),
        parameters.chain(body).chain(replies).collect::<String>(),
    )
}

fn content(holder: &Value) -> String {
    let each = entries(&holder["content"]).map(|(media, content)| match media.as_str() {
        "application/json" => shape(&content["schema"]),
        _ => format!("{} <small>{}</small>", shape(&content["schema"]), escape(media)),
    });
    each.collect::<Vec<_>>().join("<br>")
}

fn definition(name: &str, schema: &Value) -> String {
    let fields = entries(&schema["properties"]).map(|(field, property)| {
        let optional = if items(&schema["required"]).any(|required| required == field) { "" } else { "?" };
        row(&format!("<code>{}{optional}</code>", escape(field)), &shape(property), property)
    });
    let fields: String = fields.collect();
    let body = if fields.is_empty() { format!("<p>{}</p>", shape(schema)) } else { format!("<table>{fields}</table>") };
    format!("<section id=\"{name}\"><h3>{name}</h3><p>{}</p>{body}</section>", prose(&schema["description"]))
}

fn row(name: &str, shape: &str, described: &Value) -> String {
    format!("<tr><td>{name}</td><td>{shape}</td><td>{}</td></tr>", prose(&described["description"]))
}

/// A schema in one line. A named type is a link, so this never follows a cycle.
fn shape(schema: &Value) -> String {
    let join =
        |parts: &Value, each: fn(&Value) -> String, between| items(parts).map(each).collect::<Vec<_>>().join(between);
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
        return format!("<a href=\"#{0}\">{0}</a>", escape(name));
    }
    if let Some(values) = schema.get("enum") {
        return join(values, |value| format!("<code>{}</code>", escape(&value.to_string())), " | ");
    }
    if let Some(choices) = schema.get("oneOf").or(schema.get("anyOf")) {
        return join(choices, shape, " | ");
    }
    if let Some(parts) = schema.get("allOf") {
        return join(parts, shape, " &amp; ");
    }
    if let Some(item) = schema.get("items") {
        return format!("[{}]", shape(item));
    }
    if let Some(fields) = schema.get("properties") {
        let fields = entries(fields).map(|(name, field)| format!("{}: {}", escape(name), shape(field)));
        return format!("{{{}}}", fields.collect::<Vec<_>>().join(", "));
    }
    match &schema["type"] {
        Value::String(name) => escape(name),
        Value::Array(_) => join(&schema["type"], prose, " | "),
        _ => "any".into(),
    }
}

/// A doc comment, with its `code` spans.
fn prose(text: &Value) -> String {
    let pieces = text.as_str().unwrap_or_default().split('`').map(escape).enumerate();
    pieces.map(|(index, piece)| if index % 2 == 1 { format!("<code>{piece}</code>") } else { piece }).collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
