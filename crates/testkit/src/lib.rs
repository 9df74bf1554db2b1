//! What tests stand on: real databases, the real binary, and a scripted model.
//!
//! It depends on no other part of Brocket, and so sees the product only as a client does. Whatever
//! goes wrong is a panic that names the cause: nothing here lets a test skip itself.

mod api;
mod database;
mod events;
mod hub;
mod mcp;
mod member;
mod model;
mod port;
mod postgres;
mod qdrant;
mod s3;
mod scratch;
mod screen;
mod stack;
mod wait;
mod web;

pub use api::{Api, answer, ask};
pub use database::{Database, databases};
pub use events::{Event, Events};
pub use hub::{Hub, Mishap};
pub use mcp::MockMcp;
pub use member::PASSWORD;
pub use model::{Gate, Model, Step};
pub use port::Port;
pub use postgres::{Postgres, Shutdown};
pub use qdrant::Qdrant;
pub use reqwest::Method;
pub use s3::S3;
pub use screen::Screen;
pub use stack::{Process, Setup, Stack};
pub use wait::{PATIENCE, eventually, within};
pub use web::MockWeb;
