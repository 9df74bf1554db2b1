//! Fits a tool's JSON Schema to what providers accept. One that they refuse would fail every request of a thread.
//! Fitting only ever loosens a schema.

use brocket_protocol::Object;
use serde_json::{Value, json};

use crate::ToolSpec;
use crate::quirks::Quirks;

/// References can form cycles, and can double a schema's size at every level.
const MAX_EXPANSIONS: usize = 256;
const MAX_DEPTH: usize = 24;
const CHOICES: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const OPENAPI: &[&str] = &[
    "type",
    "nullable",
    "title",
    "description",
    "default",
    "enum",
    "format",
    "anyOf",
    "items",
    "minItems",
    "maxItems",
    "properties",
    "required",
    "minProperties",
    "maxProperties",
    "minLength",
    "maxLength",
    "pattern",
    "minimum",
    "maximum",
];

pub(crate) fn fit(tool: &ToolSpec, quirks: &Quirks) -> Object {
    let mut fitter = Fitter { root: &tool.parameters, openapi: quirks.openapi_schemas, expansions: MAX_EXPANSIONS };
    let mut top = fitter.resolved(&tool.parameters);
    // The top must be a plain object, so it offers the arguments of all its branches.
    for name in CHOICES {
        if let Some(Value::Array(branches)) = top.shift_remove(name) {
            branches.iter().for_each(|branch| absorb(&mut top, fitter.resolved(branch), name == "allOf"));
        }
    }
    top.retain(|name, _| !["$schema", "enum", "const", "not"].contains(&name.as_str()));
    top.insert("type".into(), json!("object"));
    if !top.get("properties").is_some_and(Value::is_object) {
        top.insert("properties".into(), json!({}));
    }
    fitter.fit(top, 0)
}

struct Fitter<'a> {
    root: &'a Value,
    openapi: bool,
    expansions: usize,
}

impl<'a> Fitter<'a> {
    /// The schema with what its `$ref` names written in.
    fn resolved(&mut self, schema: &Value) -> Object {
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        while let Some(reference) = schema.shift_remove("$ref").filter(|_| self.expansions > 0) {
            self.expansions -= 1;
            for (name, value) in self.target(&reference).and_then(Value::as_object).into_iter().flatten() {
                schema.entry(name).or_insert_with(|| value.clone());
            }
        }
        schema
    }

    fn fit(&mut self, mut schema: Object, depth: usize) -> Object {
        self.mend(&mut schema);
        if self.openapi {
            self.narrow(&mut schema, depth);
        }
        let kind = schema.get("type").unwrap_or(&Value::Null);
        if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array"))) {
            // Gemini refuses an array with no `items`, and takes an empty one.
            schema.entry("items").or_insert_with(|| json!({}));
        }
        for (name, value) in &mut schema {
            let inner: Vec<_> = match (name.as_str(), value) {
                ("properties" | "$defs" | "definitions", Value::Object(named)) => named.values_mut().collect(),
                ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => branches.iter_mut().collect(),
                ("items" | "additionalProperties", value) => vec![value],
                _ => continue,
            };
            for inner in inner {
                *inner = match inner.take() {
                    any if self.openapi => {
                        let resolved = self.resolved(&any);
                        self.fit(resolved, depth + 1).into()
                    }
                    Value::Object(inner) => self.fit(inner, depth + 1).into(),
                    other => other,
                };
            }
        }
        schema
    }

    /// Takes out what older drafts allowed, or what is plainly wrong: providers check a schema against draft 2020-12.
    fn mend(&self, schema: &mut Object) {
        if let Some(Value::Array(tuple)) = schema.get_mut("items") {
            let kinds = if tuple.is_empty() { json!({}) } else { json!({"anyOf": tuple}) };
            schema.insert("items".into(), kinds);
        }
        let is_type = |kind: &Value| TYPES.iter().any(|known| kind == known);
        schema.retain(|name, value| match name.as_str() {
            "$schema" => false,
            "$ref" => self.target(value).is_some(),
            "type" => is_type(value) || value.as_array().is_some_and(|all| !all.is_empty() && all.iter().all(is_type)),
            "properties" => value.is_object(),
            "required" => value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
            "enum" | "allOf" | "anyOf" | "oneOf" => value.as_array().is_some_and(|all| !all.is_empty()),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            "description" | "title" | "format" | "pattern" => value.is_string(),
            _ => true,
        });
    }

    fn target(&self, reference: &Value) -> Option<&'a Value> {
        self.root.pointer(reference.as_str()?.strip_prefix('#')?)
    }

    /// Says one level of a schema in OpenAPI's keywords.
    fn narrow(&mut self, schema: &mut Object, depth: usize) {
        if let Some(Value::Array(parts)) = schema.shift_remove("allOf") {
            parts.iter().for_each(|part| absorb(schema, self.resolved(part), true));
        }
        if let Some(branches) = schema.shift_remove("oneOf") {
            schema.entry("anyOf").or_insert(branches);
        }
        // The usual way to say "this or null".
        if let Some(Value::Array(branches)) = schema.get("anyOf").cloned()
            && let [one, other] = &branches[..]
            && let Some(only) = (other["type"] == "null").then_some(one).or((one["type"] == "null").then_some(other))
        {
            schema.shift_remove("anyOf");
            absorb(schema, self.resolved(only), true);
            schema.insert("nullable".into(), json!(true));
            self.mend(schema);
        }
        if let Some(only) = schema.shift_remove("const") {
            schema.insert("enum".into(), json!([only]));
        }
        if let Some(Value::Array(kinds)) = schema.get("type").cloned() {
            let others: Vec<_> = kinds.iter().filter(|kind| *kind != "null").collect();
            schema.insert("nullable".into(), json!(others.len() < kinds.len()));
            schema.insert("type".into(), if let [only] = others[..] { only.clone() } else { Value::Null });
        }
        let known = schema.get("properties").and_then(Value::as_object).map(|named| named.keys().cloned().collect());
        let known: Vec<String> = known.unwrap_or_default();
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| known.iter().any(|known| name == known));
        }
        schema.retain(|name, value| match name.as_str() {
            "properties" | "required" | "items" | "anyOf" if depth >= MAX_DEPTH => false,
            "enum" | "required" => {
                value.as_array().is_some_and(|all| !all.is_empty() && all.iter().all(|it| it.is_string() && it != ""))
            }
            "format" => value == "date-time",
            name => !value.is_null() && OPENAPI.contains(&name),
        });
        // Each of these is taken only beside its own type.
        for (keyword, kind) in [("properties", "object"), ("items", "array"), ("enum", "string")] {
            if schema.contains_key(keyword) && *schema.entry("type").or_insert_with(|| kind.into()) != kind {
                schema.shift_remove(keyword);
            }
        }
        if depth >= MAX_DEPTH {
            schema.shift_remove("type");
        }
    }
}

/// Adds a branch's arguments to a schema. They stay required only if the branch always `applies`.
fn absorb(schema: &mut Object, branch: Object, applies: bool) {
    for (name, value) in branch {
        match (name.as_str(), schema.get_mut(&name), value) {
            ("properties", Some(Value::Object(known)), Value::Object(more)) => {
                for (name, new) in more {
                    match known.get_mut(&name) {
                        Some(old) if !applies && *old != new => widen(old, new),
                        Some(_) => {}
                        None => drop(known.insert(name, new)),
                    }
                }
            }
            ("required", Some(Value::Array(known)), Value::Array(mut more)) if applies => {
                more.retain(|name| !known.contains(name));
                known.extend(more);
            }
            (keyword, None, value) if keyword == "properties" || (applies && !CHOICES.contains(&keyword)) => {
                schema.insert(name, value);
            }
            _ => {}
        }
    }
}

/// The choices stay in one list. Nested, a union of many actions would be too deep for a provider, or for the stack.
fn widen(schema: &mut Value, other: Value) {
    let is_bare = schema.as_object().is_some_and(|keywords| keywords.len() == 1);
    match schema.get_mut("anyOf").and_then(Value::as_array_mut).filter(|_| is_bare) {
        Some(choices) if choices.contains(&other) => {}
        Some(choices) => choices.push(other),
        None => *schema = json!({"anyOf": [schema.take(), other]}),
    }
}
