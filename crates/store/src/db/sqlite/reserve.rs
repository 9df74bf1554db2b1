//! Room that is held back on the disk, and given up when it is full so that runs can record why they failed.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const RESERVE_BYTES: usize = 1 << 20;

pub(super) struct Reserve {
    path: PathBuf,
    /// When to try to take the room again; `None` while it is held.
    due: Option<Instant>,
}

impl Reserve {
    pub fn beside(database: &Path) -> Self {
        let path = database.with_added_extension("reserve");
        let held = path.metadata().is_ok_and(|file| file.len() == RESERVE_BYTES as u64);
        let mut reserve = Self { path, due: (!held).then(Instant::now) };
        reserve.renew();
        reserve
    }

    pub fn give_up(&mut self) {
        std::fs::remove_file(&self.path).ok();
        self.due = Some(Instant::now() + Duration::from_secs(30));
    }

    pub fn renew(&mut self) {
        if self.due.take_if(|due| *due <= Instant::now()).is_none() {
            return;
        }
        // Taking twice as much first shows that the database has room left beside it.
        let taken = std::fs::write(&self.path, vec![0xff; 2 * RESERVE_BYTES])
            .and_then(|()| std::fs::File::options().write(true).open(&self.path)?.set_len(RESERVE_BYTES as u64));
        if taken.is_err() {
            self.give_up();
        }
    }
}
