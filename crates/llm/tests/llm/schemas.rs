//! No tool's schema makes a provider refuse the request.

use brocket_llm::{Request, ToolSpec};
use brocket_protocol::model::Api;
use serde_json::{Value, json};

use crate::provider::{APIS, Provider, asking, note};

async fn sent(provider: &Provider, parameters: &Value) -> Value {
    let tools = [ToolSpec { name: "tool".into(), description: "Works.".into(), parameters: parameters.clone() }];
    let tool = provider.body(&Request { tools: &tools, ..asking(vec![note("Go.")]) }).await["tools"][0].take();
    let places = ["/function/parameters", "/parameters", "/input_schema"];
    places.iter().find_map(|place| tool.pointer(place)).unwrap().clone()
}

async fn gemini() -> Provider {
    let mut provider = Provider::of(Api::Chat).await;
    (provider.config.model, provider.config.provider) = ("gemini".into(), Some("gemini".into()));
    provider
}

#[tokio::test]
async fn the_top_of_a_schema_becomes_a_plain_object_and_a_sound_one_is_untouched() {
    let text = json!({"type": "string"});
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let sound =
        json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}}, "required": ["a"], "$defs": {"a": text}});
    let branch =
        |kind: &str, name: &str| json!({"properties": {"kind": {"const": kind}, name: text}, "required": [name]});
    let cases = [
        (sound.clone(), sound),
        (Value::Null, object(json!({}))),
        (
            object(json!({"pair": {"items": [text]}, "far": {"$ref": "other.json"}, "lost": {"$ref": "#/$defs/lost"},
                "old": {"type": "any", "required": true, "exclusiveMinimum": true, "description": null}})),
            object(json!({"pair": {"items": {"anyOf": [text]}}, "far": {}, "lost": {}, "old": {}})),
        ),
        (json!({"$schema": "draft", "type": "object"}), object(json!({}))),
        (object(json!({"all": {"type": "array"}})), object(json!({"all": {"type": "array", "items": {}}}))),
        (
            json!({"oneOf": [branch("x", "a"), branch("y", "b")]}),
            object(json!({"kind": {"anyOf": [{"const": "x"}, {"const": "y"}]}, "a": text, "b": text})),
        ),
    ];
    for api in APIS {
        let provider = Provider::of(api).await;
        for (given, expected) in &cases {
            assert_eq!(sent(&provider, given).await, *expected);
        }
    }
}

#[tokio::test]
async fn gemini_gets_only_the_keywords_of_openapi() {
    let given = json!({
        "$schema": "draft", "type": "object", "additionalProperties": false, "required": ["place", "gone"],
        "properties": {
            "place": {"$ref": "#/$defs/place", "description": "Where."},
            "format": {"oneOf": [{"const": "a"}, {"type": "integer", "enum": [1, 2], "format": "uint"}]},
            "note": {"type": ["string", "null"]},
            "maybe": {"anyOf": [{"type": "array"}, {"type": "null"}]},
            "order": {"type": "string", "enum": ["", "up"]},
        },
        "$defs": {"place": {"allOf": [{"type": "object", "properties": {"x": {"type": "number"}}, "required": ["x"]}]}},
    });
    let expected = json!({
        "type": "object", "required": ["place"],
        "properties": {
            "place": {"description": "Where.", "type": "object", "properties": {"x": {"type": "number"}}, "required": ["x"]},
            "format": {"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "integer"}]},
            "note": {"type": "string", "nullable": true},
            "maybe": {"type": "array", "items": {}, "nullable": true},
            "order": {"type": "string"},
        },
    });
    assert_eq!(sent(&gemini().await, &given).await, expected);
}

#[tokio::test]
async fn references_that_loop_or_multiply_stay_small() {
    let provider = gemini().await;
    let own = json!({"$ref": "#"});
    for given in [own.clone(), json!({"properties": {"a": own, "b": own, "c": {"$ref": "https://example.com/x"}}})] {
        let size = sent(&provider, &given).await.to_string().len();
        assert!(size < 20_000, "{size}");
    }
}

#[tokio::test]
async fn gemini_takes_anything_below_a_depth_and_after_a_number_of_references() {
    let (provider, text) = (gemini().await, json!({"type": "string"}));
    for (depth, leaf) in [(23, text.clone()), (24, json!({}))] {
        let given = (0..depth).fold(text.clone(), |inner, _| json!({"type": "object", "properties": {"a": inner}}));
        assert_eq!(sent(&provider, &given).await.pointer(&"/properties/a".repeat(depth)), Some(&leaf));
    }
    let properties: Value = (1..=257).map(|nth| (format!("p{nth}"), json!({"$ref": "#/$defs/text"}))).collect();
    let fitted = sent(&provider, &json!({"properties": properties, "$defs": {"text": text}})).await;
    assert_eq!([&fitted["properties"]["p256"], &fitted["properties"]["p257"]], [&text, &json!({})]);
}
