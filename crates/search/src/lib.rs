//! Web search services.
