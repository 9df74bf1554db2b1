//! What the operator says of embeddings and Qdrant.

use std::path::PathBuf;

use crate::HubSettings;

#[derive(Clone, Default)]
pub struct MeaningSettings {
    pub(super) choice: Choice,
    pub(super) rerank: bool,
    pub(super) qdrant: Option<brocket_qdrant::Settings>,
    /// Takes the local models' files.
    pub(super) folder: PathBuf,
    pub(super) hub: HubSettings,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum Choice {
    #[default]
    Off,
    /// The model that has the embedding role, else the local one.
    ByRole,
    Local,
    Multilingual,
    Named(String),
}

impl MeaningSettings {
    pub fn from_environment(folder: PathBuf, env: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let choice = env("BROCKET_EMBEDDINGS").map_or(Choice::ByRole, |name| match name.to_lowercase().as_str() {
            "off" => Choice::Off,
            "local" => Choice::Local,
            "multilingual" => Choice::Multilingual,
            _ => Choice::Named(name),
        });
        let rerank = match env("BROCKET_RERANK").map(|word| word.to_lowercase()).as_deref() {
            None | Some("off") => false,
            Some("local") => true,
            Some(other) => return Err(format!("BROCKET_RERANK takes `local` or `off`, not \"{other:.100}\".")),
        };
        let qdrant = env("BROCKET_QDRANT_URL").map(|url| brocket_qdrant::Settings {
            url,
            api_key: env("BROCKET_QDRANT_API_KEY"),
            collection: env("BROCKET_QDRANT_COLLECTION"),
        });
        qdrant.iter().try_for_each(|qdrant| qdrant.check()).map_err(|cause| format!("BROCKET_QDRANT_URL {cause}."))?;
        Ok(Self { choice, rerank, qdrant, folder, hub: HubSettings::from_environment(env) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> Result<Choice, String> {
        let env = |wanted: &str| (wanted == name).then(|| value.to_owned());
        MeaningSettings::from_environment(PathBuf::new(), &env).map(|settings| settings.choice)
    }

    #[test]
    fn a_word_that_is_not_ours_names_a_model_and_a_wrong_setting_names_itself() {
        assert_eq!(read("", ""), Ok(Choice::ByRole));
        assert_eq!(read("BROCKET_EMBEDDINGS", "OFF"), Ok(Choice::Off));
        assert_eq!(read("BROCKET_EMBEDDINGS", "Big"), Ok(Choice::Named("Big".into())));
        assert_eq!(read("BROCKET_QDRANT_URL", "https://qdrant.example:6334/"), Ok(Choice::ByRole));
        for url in ["qdrant:6334", "http://qdrant:6333", "http://me:secret@qdrant:6334", "http://qdrant/dashboard"] {
            let refusal = read("BROCKET_QDRANT_URL", url).unwrap_err();
            assert!(
                refusal.starts_with("BROCKET_QDRANT_URL") && refusal.contains("6334") && !refusal.contains("secret")
            );
        }
        assert_eq!(read("BROCKET_RERANK", "yes").unwrap_err(), "BROCKET_RERANK takes `local` or `off`, not \"yes\".");
    }
}
