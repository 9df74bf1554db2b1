//! Reading a row from either driver.

use std::fmt::Display;

use brocket_protocol::id::{CronId, EntryId, PassageId, RunId, ThreadId, UserId};
use brocket_protocol::time::Timestamp;
use serde::de::{DeserializeOwned, IntoDeserializer};
use sqlx::Row as _;

use super::{Json, Name};
use crate::StoreError;

pub(crate) enum Row {
    Direct(super::sqlite::Values),
    /// Only a dump or a load reads SQLite through sqlx.
    Sqlite(sqlx::sqlite::SqliteRow),
    Postgres(sqlx::postgres::PgRow),
}

impl Row {
    pub(crate) fn get<T: Column>(&self, name: &str) -> Result<T, StoreError> {
        self.maybe(name)?.ok_or_else(|| unreadable(name, "it is null"))
    }

    /// Reads a column that may be null.
    pub(crate) fn maybe<T: Column>(&self, name: &str) -> Result<Option<T>, StoreError> {
        T::read(self, name)
    }
}

fn unreadable(column: &str, cause: impl Display) -> StoreError {
    StoreError::Unreadable(format!("column {column}: {cause}"))
}

pub(crate) trait Column: Sized {
    fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError>;
}

macro_rules! native {
    ($($type:ty),+) => {$(
        impl Column for $type {
            fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
                Ok(match row {
                    Row::Direct(row) => row.get(name).map_err(|cause| unreadable(name, cause))?,
                    Row::Sqlite(row) => row.try_get(name)?,
                    Row::Postgres(row) => row.try_get(name)?,
                })
            }
        }
    )+};
}
native!(i64, String, Vec<u8>);

fn convert<S: Column, T, E: Display>(
    row: &Row,
    name: &str,
    convert: impl FnOnce(S) -> Result<T, E>,
) -> Result<Option<T>, StoreError> {
    S::read(row, name)?.map(convert).transpose().map_err(|cause| unreadable(name, cause))
}

macro_rules! parsed {
    ($($type:ty),+) => {$(
        impl Column for $type {
            fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
                convert(row, name, |text: String| text.parse())
            }
        }
    )+};
}
parsed!(UserId, CronId, RunId, EntryId, PassageId, ThreadId);

impl Column for u32 {
    fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
        convert(row, name, |number: i64| number.try_into())
    }
}

impl Column for bool {
    fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
        Ok(i64::read(row, name)?.map(|flag| flag != 0))
    }
}

impl Column for Timestamp {
    fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
        Ok(i64::read(row, name)?.map(Timestamp::from_micros))
    }
}

impl<T: DeserializeOwned> Column for Json<T> {
    fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
        convert(row, name, |bytes: Vec<u8>| serde_json::from_slice(&bytes).map(Json))
    }
}

impl<T: DeserializeOwned> Column for Name<T> {
    fn read(row: &Row, name: &str) -> Result<Option<Self>, StoreError> {
        convert::<_, _, serde::de::value::Error>(row, name, |text: String| {
            T::deserialize(text.into_deserializer()).map(Name)
        })
    }
}
