//! A run's stream. The worker logs progress once, whatever the modes; each listener follows that log
//! from any point, in memory or through the database, and renders it for itself.

mod chunk;
mod follow;
mod frames;
mod live;
mod render;
mod stored;

pub(crate) use follow::{Listener, follow};
pub(crate) use frames::EventId;
pub(crate) use live::{Close, Live};
