//! Finds keys, passwords and card numbers in a text, so that they are not remembered.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const BLANK: &str = "[secret]";

/// What is a secret by its shape alone. Word boundaries are ASCII, as Chinese puts no space before a key.
const SHAPES: [&str; 10] = [
    r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z))",
    r"(?-u:\b)((?:sk|gsk|xai|pplx|tvly|glpat)[-_][A-Za-z0-9_-]{16,})",
    r"(?-u:\b)((?:gh[pousr]|github_pat|hf|npm|rk_live|whsec|brk)_[A-Za-z0-9_-]{20,})",
    r"(?-u:\b)(xox[abeprs]-[A-Za-z0-9-]{10,})",
    r"(?-u:\b)((?:AKIA|ASIA)[A-Z0-9]{16})(?-u:\b)",
    r"(?-u:\b)(AIza[A-Za-z0-9_-]{30,})",
    r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)",
    r"(?-u:\b)Bearer +([A-Za-z0-9._~+/=-]{20,})",
    r"://[^\s/:@]*:([^\s/@]+)@",
    r"(?-u:\b)([0-9]{3}-[0-9]{2}-[0-9]{4})(?-u:\b)",
];
/// A name for a secret, what it is for, a word or sign that gives its value, and the value.
const NAMED: &str = r#"(?ix)
    (?: (?P<password> pass(?:word|wd|phrase|code) | 密码 | 口令 )
      | (?:api|secret|access|private)[\x20_-]?key | 密钥 | 令牌
      | (?: (?-u:\b) | _ ) (?: secret | (?P<token> token ) | pin(?:\x20code)? | cvv ) )
    (?: \x20(?:for|of|to|on|at) (?:\x20[^\s:=]+){1,4}? )?
    ["']? (?: \x20*[:=：]\x20* | \x20(?:is|was)(?:\x20now)?:?\x20+ | \x20*(?:是|为)[:：]?\x20* )
    (?P<value> "[^"\n]+" | '[^'\n]+' | `[^`\n]+` | [!-~]+ )"#;

/// After "the password is", these start a remark about it.
const STATES: &str = "a an the in on at not no too very still now being also always never only same stored saved kept \
    set sent expired wrong incorrect invalid required needed missing empty optional hashed encrypted weak strong long \
    short changed reset different what where str string none null";

struct Patterns {
    shapes: Vec<Regex>,
    named: Regex,
    card: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the patterns are constants, and tested");
    Patterns {
        shapes: SHAPES.into_iter().map(compile).collect(),
        named: compile(NAMED),
        card: compile(r"(?-u:\b)[3-6][0-9]{3}(?:[ -]?[0-9]){11,12}(?-u:\b)"),
    }
});

pub fn holds_secret(text: &str) -> bool {
    !secrets(text).is_empty()
}

/// The text with `[secret]` in the place of each.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut found = secrets(text);
    if found.is_empty() {
        return text.into();
    }
    found.sort_by_key(|place| place.start);
    let (mut kept, mut read) = (String::new(), 0);
    for place in found {
        if place.start >= read {
            kept += &text[read..place.start];
            kept += BLANK;
        }
        read = read.max(place.end);
    }
    kept += &text[read..];
    kept.into()
}

fn secrets(text: &str) -> Vec<Range<usize>> {
    let Patterns { shapes, named, card } = &*PATTERNS;
    let shaped = shapes.iter().flat_map(|shape| shape.captures_iter(text)).filter_map(|found| found.get(1));
    // A name such as `sk-learn-contrib-imbalanced` is no key.
    let shaped = shaped.filter(|found| {
        !found.as_str().starts_with("sk-")
            || found.as_str().contains(|it: char| it.is_ascii_digit() || it.is_ascii_uppercase())
    });
    let cards = card.find_iter(text).filter(|number| has_check_digit(number.as_str()));
    let values = named.captures_iter(text).filter_map(|found| {
        let value = found.name("value").filter(|value| !value.as_str().starts_with(BLANK))?;
        let bare = value.as_str().trim_end_matches(['.', ',', ';', ')']);
        let place = value.start()..value.start() + bare.len();
        if looks_made_up(bare) {
            // As in `max_token=4096`.
            let is_amount =
                found.name("token").is_some() && bare.len() < 8 && bare.bytes().all(|it| it.is_ascii_digit());
            return (!is_amount).then_some(place);
        }
        // "The password is stored in the vault" gives none away. "The password is correct horse" does.
        let clause =
            text[place.start..].split(['.', ',', ';', ')', '\n', '，', '。']).next()?.split(" and ").next()?.trim_end();
        let is_state = STATES.split(' ').any(|word| word.eq_ignore_ascii_case(bare));
        (found.name("password").is_some() && !is_state && clause.len() >= 4)
            .then(|| place.start..place.start + clause.len())
    });
    let all = shaped.chain(cards).map(|found| found.range()).chain(values);
    all.filter(|place| !text[place.clone()].contains(BLANK) || place.len() > BLANK.len() + 2).collect()
}

fn looks_made_up(value: &str) -> bool {
    let is_quoted = value.starts_with(['"', '\'', '`']);
    let has_sign = value.contains(|c: char| c.is_ascii_digit() || "!@#%^&*+=".contains(c));
    value.len() >= 3 && (is_quoted || has_sign || value.len() >= 24 && !value.starts_with('$'))
}

/// Luhn's check, which every card's number passes and nine in ten others fail.
fn has_check_digit(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|digit| digit.to_digit(10));
    let weighed =
        digits.enumerate().map(|(place, digit)| if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit });
    weighed.sum::<u32>() % 10 == 0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn secrets_are_blanked_and_the_words_around_them_stay() {
        let made_up = "a1B2".repeat(6);
        for (before, secret, after) in [
            ("My key is ", format!("sk-proj-{made_up}"), ", keep it"),
            ("用这个", format!("ghp_{made_up}"), "登录"),
            ("Authorization: Bearer ", made_up.clone(), ""),
            ("export DB_TOKEN=", made_up.clone(), "\nls"),
            ("{\"api_key\": ", "\"plain words\"".into(), "}"),
            ("postgres://ann:", "letmein".into(), "@db/shop"),
            ("My password is ", "swordfish".into(), "."),
            ("The password for the staging box is ", "hunter2".into(), " these days"),
            ("我的密码是", "abc123".into(), "，别忘了"),
            ("My password is ", "correct horse battery staple".into(), " and I like it"),
            ("PIN: ", "0412".into(), ""),
            ("Card ", "4111 1111 1111 1111".into(), " expires in May"),
            ("Here:\n", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----".into(), "\nThanks"),
        ] {
            let blanked = format!("{before}{BLANK}{after}");
            assert_eq!(redact(&format!("{before}{secret}{after}")), blanked);
            assert!(!holds_secret(&blanked), "{blanked}");
        }
    }

    #[test]
    fn talk_about_secrets_is_none() {
        for text in [
            "Her password manager is Bitwarden.",
            "The password is stored in the vault.",
            "The password is expired.",
            "max_token=4096 with sk-learn-contrib-imbalanced",
            "The secret is patience.",
            "The token limit is 4096.",
            "The API key is in $OPENAI_API_KEY",
            "Uses scikit-learn and sk-learn, on task-runner-for-the-nightly-build",
            "Order 4111 1111 1111 1112 came on 2024-01-15, call 555-123-4567",
            "The spin is 1200 rpm, at http://localhost:8080/a@b",
            "喜欢研究密码学",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_key_is_blanked_whatever_stands_around_it(before in "(password|密码|[ :=是\"é4.\n]){0,12}", after in "\\PC{0,20}") {
            let key = format!("sk-{}", "x9".repeat(12));
            let text = format!("{before} {key} {after}");
            prop_assert!(!redact(&text).contains("x9x9"));
        }
    }
}
