//! Statements and their arguments, before either driver sees them.

use std::borrow::Cow;

use brocket_protocol::id::{CronId, EntryId, PassageId, RunId, ThreadId, UserId};
use brocket_protocol::time::Timestamp;
use serde::Serialize;

/// Makes a [`Statement`] of string literals and the two words on which the dialects differ: `now`,
/// the database's clock in microseconds, and `skip_locked`. Arguments are `$1`, `$2`, … in both.
macro_rules! sql {
    (@sqlite now) => { "CAST(unixepoch('subsec') * 1000000 AS INTEGER)" };
    (@postgres now) => { "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)" };
    (@sqlite skip_locked) => { "" };
    (@postgres skip_locked) => { "FOR UPDATE SKIP LOCKED" };
    (@$dialect:ident [$part:ident]) => { $part!() };
    (@$dialect:ident $text:literal) => { $text };
    ($($part:tt)+) => {
        $crate::db::Statement::of(
            concat!($($crate::db::sql!(@sqlite $part), " "),+),
            concat!($($crate::db::sql!(@postgres $part), " "),+),
        )
    };
}
pub(crate) use sql;

#[derive(Debug, Clone)]
pub(crate) struct Statement {
    pub(super) sqlite: Cow<'static, str>,
    pub(super) postgres: Cow<'static, str>,
    pub(super) args: Vec<Arg>,
}

impl Statement {
    pub(crate) fn of(sqlite: &'static str, postgres: &'static str) -> Self {
        Self { sqlite: sqlite.into(), postgres: postgres.into(), args: Vec::new() }
    }

    pub(crate) fn bind(mut self, arg: impl ToArg) -> Self {
        self.args.push(arg.to_arg());
        self
    }

    /// Adds SQL. Only a literal can be added, so no text from outside becomes part of a statement.
    pub(crate) fn push(mut self, sql: &'static str) -> Self {
        self.sqlite.to_mut().push_str(sql);
        self.postgres.to_mut().push_str(sql);
        self
    }

    /// In a transaction on Postgres, keeps the selected rows from being deleted.
    pub(crate) fn holding_keys(mut self) -> Self {
        self.postgres.to_mut().push_str(" FOR KEY SHARE");
        self
    }

    /// Adds the next placeholder, with its argument.
    pub(crate) fn push_arg(mut self, arg: impl ToArg) -> Self {
        let mut digits = itoa::Buffer::new();
        let placeholder = ["$", digits.format(self.args.len() + 1), " "];
        self.sqlite.to_mut().extend(placeholder);
        self.postgres.to_mut().extend(placeholder);
        self.bind(arg)
    }
}

/// Statements that are committed together or not at all.
#[derive(Debug, Default)]
pub(crate) struct Write {
    pub(super) steps: Vec<Step>,
}

#[derive(Debug)]
pub(super) struct Step {
    pub statement: Statement,
    pub must_return: bool,
}

impl Write {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn then(mut self, statement: Statement) -> Self {
        self.steps.push(Step { statement, must_return: false });
        self
    }

    /// Unless this statement returns a row, the write is undone with `StoreError::Unmet`.
    pub(crate) fn must(mut self, statement: Statement) -> Self {
        self.steps.push(Step { statement, must_return: true });
        self
    }
}

impl From<Statement> for Write {
    fn from(statement: Statement) -> Self {
        Self::new().then(statement)
    }
}

/// Columns are `BIGINT` (flags and times too), `TEXT` or bytes. Postgres needs the type of a null.
#[derive(Debug, Clone)]
pub(crate) enum Arg {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

pub(crate) trait ToArg {
    const NULL: Arg;
    fn to_arg(&self) -> Arg;
}

macro_rules! to_arg {
    ($variant:ident, |$value:ident| $convert:expr, $($type:ty),+) => {$(
        impl ToArg for $type {
            const NULL: Arg = Arg::$variant(None);
            fn to_arg(&self) -> Arg {
                let $value = self;
                Arg::$variant(Some($convert))
            }
        }
    )+};
}
to_arg!(Int, |value| *value, i64);
to_arg!(Int, |value| i64::from(*value), u32, bool);
to_arg!(Int, |time| time.micros(), Timestamp);
to_arg!(Int, |span| i64::try_from(span.as_micros()).unwrap_or(i64::MAX).min(1 << 60), std::time::Duration);
// Postgres cannot hold NUL in text.
to_arg!(Text, |text| if text.contains('\0') { text.replace('\0', "") } else { text.to_owned() }, str, String);
to_arg!(Text, |id| id.to_string(), UserId, CronId, RunId, EntryId, PassageId, ThreadId);
to_arg!(Bytes, |bytes| bytes.to_vec(), [u8], Vec<u8>);

impl<T: ToArg + ?Sized> ToArg for &T {
    const NULL: Arg = T::NULL;
    fn to_arg(&self) -> Arg {
        T::to_arg(self)
    }
}

impl<T: ToArg> ToArg for Option<T> {
    const NULL: Arg = T::NULL;
    fn to_arg(&self) -> Arg {
        self.as_ref().map_or(T::NULL, T::to_arg)
    }
}

/// A value that is stored as JSON in a column of bytes.
pub(crate) struct Json<T>(pub T);

impl<T: Serialize> ToArg for Json<T> {
    const NULL: Arg = Arg::Bytes(None);
    fn to_arg(&self) -> Arg {
        Arg::Bytes(Some(serde_json::to_vec(&self.0).expect("stored types have string keys only")))
    }
}

/// An enum that is stored as its name on the wire, in a column of text.
pub(crate) struct Name<T>(pub T);

impl<T: Serialize> ToArg for Name<T> {
    const NULL: Arg = Arg::Text(None);
    fn to_arg(&self) -> Arg {
        Arg::Text(serde_json::to_value(&self.0).ok().and_then(|name| name.as_str().map(str::to_owned)))
    }
}

/// Runs a statement on either driver's connection or pool.
macro_rules! fetch {
    ($executor:expr, $statement:expr, $dialect:ident, $row:path) => {{
        use $crate::db::statement::Arg;
        let mut query = match &$statement.$dialect {
            std::borrow::Cow::Borrowed(text) => sqlx::query(*text),
            std::borrow::Cow::Owned(text) => sqlx::query(sqlx::AssertSqlSafe(text.clone())),
        };
        for arg in &$statement.args {
            query = match arg {
                Arg::Int(value) => query.bind(*value),
                Arg::Text(value) => query.bind(value.as_deref()),
                Arg::Bytes(value) => query.bind(value.as_deref()),
            };
        }
        let rows = query.fetch_all($executor).await;
        rows.map(|rows| rows.into_iter().map($row).collect::<Vec<_>>()).map_err($crate::StoreError::from)
    }};
}
pub(super) use fetch;
