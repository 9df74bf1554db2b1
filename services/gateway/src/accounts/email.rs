//! Email addresses. No mail is sent to them: they only name users.

use brocket_service::ApiError;
use unicode_normalization::UnicodeNormalization;

const MOST_BYTES: usize = 254;

/// The one spelling under which an address is stored, looked up and throttled.
pub(super) fn folded(typed: &str) -> String {
    // The store drops NUL, so an address with one would find the user and escape their count of attempts.
    let composed: String = typed.replace('\0', "\u{fffd}").nfkc().collect();
    composed.trim().to_lowercase().nfkc().collect()
}

pub(super) fn checked(typed: &str) -> Result<String, ApiError> {
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || (c.is_ascii_graphic() && c != '@'))
    };
    let is_address = |email: &String| {
        email.len() <= MOST_BYTES && email.split_once('@').is_some_and(|(name, host)| is_plain(name) && is_plain(host))
    };
    (typed.len() <= 4 * MOST_BYTES).then(|| folded(typed)).filter(is_address).ok_or_else(|| {
        ApiError::unprocessable(format!(
            "`email` must be an address such as name@example.com, with no spaces and at most {MOST_BYTES} bytes."
        ))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_address_has_one_spelling_and_nothing_hidden() {
        assert_eq!(checked(" Ａnn+x@Example.COM\n").unwrap(), "ann+x@example.com");
        assert_eq!(checked("Jose\u{301}@例子.中国").unwrap(), "josé@例子.中国");
        for wrong in ["", "admin", "@a", "a@", "a@b@c", "a b@c", "a\0@b", "a\u{202e}@b", &format!("{:a<253}@b", "")] {
            assert!(checked(wrong).is_err(), "{wrong:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_stored_finds_itself_at_sign_in(typed in r"\s?[\pL\pN.+\x00]{1,8}@[\pL.]{1,8}\s?") {
            if let Ok(stored) = checked(&typed) {
                prop_assert_eq!(folded(&stored), stored);
            }
        }
    }
}
