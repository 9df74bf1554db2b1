//! Skills: SKILL.md, their folders and archives, and which ones suit a task.
//!
//! It knows no run, route or sandbox. Whatever touches the disk blocks.

pub mod activation;
pub mod archive;
mod error;
pub mod files;
mod front_matter;
mod library;
mod manifest;
pub mod matching;
pub mod mirror;
pub mod tools;

pub use self::error::Error;
pub use self::library::{Decode, Found, Library, Sources};
pub use self::manifest::{MANIFEST, MAX_MANIFEST_BYTES, Manifest, instructions};
