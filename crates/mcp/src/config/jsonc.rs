//! JSON as editors keep it and people copy it: with comments, trailing commas, a code fence, or no outer braces.

use serde_json::Value;

pub(super) fn parse(text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}').trim_end();
    let fenced = text.trim_start().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let text = fenced.map_or(text, |code| code.trim_start_matches(char::is_alphanumeric));
    // A word processor curls every quote or none.
    let mut json = plain(&if text.contains('"') { text.to_owned() } else { text.replace(['“', '”'], "\"") });
    if json.trim_start().starts_with('"') {
        json = format!("{{{json}}}");
    }
    serde_json::from_str(&json).map_err(|cause| format!("It is not valid JSON: {cause}"))
}

/// Lines keep their numbers.
fn plain(text: &str) -> String {
    let (mut json, mut rest) = (String::with_capacity(text.len()), text);
    // A comma counts only once a value follows it.
    let mut comma = false;
    while let Some(first) = rest.chars().next() {
        let end_of = |mark: &str| rest[2..].find(mark).map_or(rest.len(), |at| at + 2 + mark.len());
        let (length, is_blank) = match first {
            '"' => (string_length(rest), false),
            '/' if rest.starts_with("//") => (end_of("\n"), true),
            '/' if rest.starts_with("/*") => (end_of("*/"), true),
            _ => (first.len_utf8(), first.is_whitespace()),
        };
        let (token, later) = rest.split_at(length);
        rest = later;
        if is_blank {
            json.extend(token.chars().map(|c| if c == '\n' { c } else { ' ' }));
            continue;
        }
        if std::mem::replace(&mut comma, token == ",") && !matches!(token, "}" | "]") {
            json.push(',');
        }
        if !comma {
            json.push_str(token);
        }
    }
    json
}

fn string_length(text: &str) -> usize {
    let mut escaped = true;
    let end = text.bytes().position(|byte| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = byte == b'\\';
            byte == b'"'
        }
    });
    end.map_or(text.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn what_people_paste_reads_like_clean_json() {
        for text in [
            "\u{feff}{\r\n\u{a0}\"a\": [\"http://b\"]}\r\n",
            "// mine\n{\"a\": [\"http://b\", /* \"c\" */], // end\n}",
            "```json\n{\"a\": [\"http://b\"]}\n```\n",
            "  \"a\": [\"http://b\"],",
            "{“a”: [“http://b”]}",
        ] {
            assert_eq!(parse(text), Ok(json!({"a": ["http://b"]})), "{text}");
        }
        assert!(parse("{\n/* a\n*/ \"a\" 1}").unwrap_err().contains("line 3"));
        assert!(parse(&"[".repeat(100_000)).unwrap_err().contains("recursion"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 600, ..ProptestConfig::default() })]

        #[test]
        fn texts_stay_as_they_are_and_nothing_panics(text in "[\"\\\\/*,}\\]\n “é`a]{0,12}") {
            let value = json!({&text: [&text, 1]});
            prop_assert_eq!(parse(&format!("{value:#}")), Ok(value));
            parse(&text).ok();
        }
    }
}
