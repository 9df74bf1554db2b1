//! Query strings, read as leniently as the SDKs write them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    fn texts<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, text)| key == name && !text.is_empty()).map(|(_, text)| text.as_str())
    }

    /// A number, or the name of a variant.
    pub(super) fn one<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = |text: &str| text.parse::<i64>().map_or_else(|_| text.into(), Value::from);
        self.texts(name).last().map(|text| read(name, value(text))).transpose()
    }

    /// Repeated, or one JSON array.
    pub(super) fn list<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let items = self.texts(name).flat_map(|text| serde_json::from_str(text).unwrap_or_else(|_| vec![text.into()]));
        items.map(|item| read(name, item)).collect()
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        match self.texts(name).last().map(str::to_lowercase).as_deref() {
            None | Some("0" | "false") => Ok(false),
            Some("1" | "true") => Ok(true),
            Some(_) => Err(Error::Invalid(format!("`{name}` must be 0, 1, true or false."))),
        }
    }
}

fn read<T: DeserializeOwned>(name: &str, value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|cause| Error::Invalid(format!("`{name}` is wrong: {cause}.")))
}
