//! The part of the fold that follows a thread's files.

use std::sync::Arc;

use brocket_protocol::files::Conversion;
use brocket_protocol::id::SnapshotId;
use brocket_protocol::message::Message;
use brocket_protocol::sandbox::{ChangeKind, FileChange, OUTPUTS, UPLOADS};
use brocket_protocol::values::{TurnChange, UploadedFile};

use super::{State, StepKind};

impl State {
    pub(super) fn change_files(&mut self, snapshot: Option<&SnapshotId>, changes: &[FileChange]) {
        self.rewound = false;
        let before = std::mem::replace(&mut self.rest.snapshot, snapshot.cloned());
        if before != self.rest.snapshot {
            self.touch("snapshot");
            if self.step.kind == Some(StepKind::Tools) {
                self.credit_turn(before);
            }
        }
        for FileChange { path, kind, size, conversion } in changes {
            let exists = *kind != ChangeKind::Removed;
            if let Some(name) = path.strip_prefix(UPLOADS).and_then(|rest| rest.strip_prefix('/')) {
                let files = &mut self.rest.uploaded_files;
                files.retain(|file| file.path != *path);
                files.extend(exists.then(|| UploadedFile {
                    filename: name.into(),
                    size: *size,
                    path: path.clone(),
                    markdown_virtual_path: conversion.as_ref().and_then(Conversion::twin),
                    conversion_error: conversion.as_ref().and_then(Conversion::failure),
                }));
                self.touch("uploaded_files");
            } else if path.starts_with(OUTPUTS) {
                self.list_artifact(path, exists);
            }
        }
    }

    fn credit_turn(&mut self, before: Option<SnapshotId>) {
        let opening = self.messages().rev().find(|message| matches!(***message, Message::Human(_)));
        let Some(message_id) = opening.map(|message| message.id().to_owned()) else { return };
        let turns = &mut self.rest.file_changes;
        let before = turns.pop_if(|turn| turn.message_id == message_id).map_or(before, |turn| turn.before.clone());
        if before != self.rest.snapshot {
            turns.push(Arc::new(TurnChange { message_id, before, after: self.rest.snapshot.clone() }));
        }
        self.touch("file_changes");
    }

    pub(super) fn list_artifact(&mut self, path: &str, wanted: bool) {
        match self.rest.artifacts.iter().position(|artifact| artifact == path) {
            None if wanted => Arc::make_mut(&mut self.rest.artifacts).push(path.to_owned()),
            Some(index) if !wanted => drop(Arc::make_mut(&mut self.rest.artifacts).remove(index)),
            _ => return,
        }
        self.touch("artifacts");
    }
}
