//! Checks JSON against a JSON Schema, and names the field that is wrong.
//!
//! It does no I/O, so a schema cannot refer to a file or a URL.

use serde_json::Value;

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MOST_FAULTS: usize = 5;
const LONGEST_FAULT: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("it is not a JSON Schema: {0}")]
pub struct BadSchema(String);

/// Each fault with the place of its field, such as "`rows[1].name`: 7 is not of type "string"".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("; "))]
pub struct Mismatch(Vec<String>);

#[derive(Debug)]
pub struct Schema(jsonschema::Validator);

impl Schema {
    pub fn new(schema: &Value) -> Result<Self, BadSchema> {
        if schema.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(BadSchema(format!("it has more than {} KiB", MAX_SCHEMA_BYTES >> 10)));
        }
        // Patterns then match in linear time, whoever wrote them.
        let options = jsonschema::options().with_pattern_options(jsonschema::PatternOptions::regex());
        options.build(schema).map(Self).map_err(|cause| BadSchema(describe(&cause)))
    }

    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        let faults: Vec<_> = self.0.iter_errors(value).take(MOST_FAULTS).map(|fault| describe(&fault)).collect();
        if faults.is_empty() { Ok(()) } else { Err(Mismatch(faults)) }
    }
}

fn describe(fault: &jsonschema::ValidationError<'_>) -> String {
    let mut place = String::new();
    for name in fault.instance_path().as_str().split('/').skip(1) {
        match name.parse::<usize>() {
            Ok(index) => place += &format!("[{index}]"),
            Err(_) => {
                place.extend([if place.is_empty() { "" } else { "." }, &name.replace("~1", "/").replace("~0", "~")])
            }
        }
    }
    // The usual text quotes the value, and the cause comes after it.
    let said = Some(fault.to_string()).filter(|said| said.len() <= LONGEST_FAULT);
    let said = said.unwrap_or_else(|| format!("{:.LONGEST_FAULT$}", fault.masked_with("the value").to_string()));
    if place.is_empty() { said } else { format!("`{place:.100}`: {said}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fault_names_its_field() {
        let row = json!({"required": ["id"], "properties": {"name": {"type": "string"}}});
        let schema = Schema::new(&json!({"properties": {"rows": {"items": row}}})).unwrap();
        assert_eq!(schema.check(&json!({"rows": [{"id": 1}]})), Ok(()));
        let said = schema.check(&json!({"rows": [{}, {"id": 1, "name": vec![7; 500]}]})).unwrap_err().to_string();
        assert_eq!(
            said,
            "`rows[0]`: \"id\" is a required property; `rows[1].name`: the value is not of type \"string\""
        );
    }

    #[test]
    fn a_schema_that_is_wrong_or_refers_to_a_file_is_refused() {
        assert!(Schema::new(&json!({"type": "text"})).unwrap_err().to_string().contains("`type`"));
        assert!(Schema::new(&json!({"$ref": "other.json"})).is_err());
    }

    #[test]
    fn a_schema_and_the_faults_that_it_names_are_bounded() {
        let sized = |bytes: usize| Schema::new(&json!({"title": "x".repeat(bytes - r#"{"title":""}"#.len())}));
        assert!(sized(256 << 10).is_ok());
        assert!(sized((256 << 10) + 1).unwrap_err().to_string().contains("more than 256 KiB"));
        let texts = Schema::new(&json!({"items": {"type": "string"}})).unwrap();
        assert_eq!(texts.check(&json!([1, 2, 3, 4, 5, 6])).unwrap_err().0.len(), 5);
    }
}
