//! The program inside every sandbox: its main process, the file tools, and the protocol that the
//! sandbox manager speaks with it. It is linked statically, so it runs in any Linux image.
//!
//! This crate knows nothing of threads, HTTP or the host's folders, and no other crate of the project.

pub mod files;
pub mod launch;
pub mod program;
pub mod server;
pub mod text;
pub mod wire;
