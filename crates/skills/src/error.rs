//! Why a skill cannot be read or changed, in words for a person.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no skill {0:?}.")]
    Missing(String),
    #[error("You have no skill of your own called {0:?}.")]
    NotCustom(String),
    #[error("You already have a skill called {0:?}. Delete it first, or ask to replace it.")]
    Exists(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
