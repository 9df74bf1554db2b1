//! How many bytes threads' files take.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::Instant;

use brocket_protocol::id::ThreadId;
use cap_std::fs::Dir;
use parking_lot::Mutex;

use crate::Shared;

/// What each thread measured, and when. Only the threads that have been used since are walked again.
#[derive(Default)]
pub(crate) struct Sizes(Mutex<HashMap<ThreadId, (Instant, u64)>>);

pub(crate) fn total(shared: &Shared, threads: &[ThreadId]) -> io::Result<u64> {
    let Sizes(known) = &shared.sizes;
    known.lock().retain(|id, (measured, _)| shared.threads.is_untouched_since(id, *measured));
    let mut total = 0_u64;
    for id in threads {
        let kept = known.lock().get(id).copied();
        let size = match kept {
            Some((_, size)) => size,
            None => {
                let (began, is_at_rest) = (Instant::now(), shared.threads.is_untouched_since(id, Instant::now()));
                let size = shared.disk.files(id)?.as_ref().map_or(0, walk);
                if is_at_rest {
                    known.lock().insert(id.clone(), (began, size));
                }
                size
            }
        };
        total = total.saturating_add(size);
    }
    Ok(total)
}

/// It follows no link, and passes over what a command removes meanwhile.
fn walk(files: &Dir) -> u64 {
    let (mut size, mut folders) = (0_u64, vec![PathBuf::from(".")]);
    while let Some(folder) = folders.pop() {
        for entry in files.read_dir(&folder).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(folder.join(entry.file_name())),
                Ok(found) => size = size.saturating_add(found.len()),
                Err(_) => {}
            }
        }
    }
    size
}
