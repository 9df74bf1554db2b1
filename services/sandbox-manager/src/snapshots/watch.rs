//! What has changed in a folder, by inotify. Without a watch a folder is simply read every time, so
//! running out of watches costs only speed.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use cap_std::fs::Dir;
use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// Past this many changed names, the whole folder is read again.
const MAX_NAMES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Only that something changed. The watch ends there, so a busy folder cannot flood the queue.
    Folder,
    /// Which entries changed, for a folder that is costly to read.
    Names,
}

/// The names that changed, as of the last [`Watcher::catch_up`]. `None` once any may have.
#[derive(Clone)]
pub(super) struct Watch(Arc<Mutex<Option<HashSet<OsString>>>>);

impl Watch {
    pub fn is_quiet(&self) -> bool {
        self.0.lock().as_ref().is_some_and(HashSet::is_empty)
    }

    /// Comes before those entries are read.
    pub fn take_names(&self) -> Option<HashSet<OsString>> {
        self.0.lock().as_mut().map(std::mem::take)
    }

    /// Whether there was room for the name.
    fn add(&self, name: &OsStr) -> bool {
        self.0.lock().as_mut().filter(|names| names.len() < MAX_NAMES).map(|it| it.insert(name.to_owned())).is_some()
    }

    fn end(&self) {
        *self.0.lock() = None;
    }
}

/// All threads share it, because a user may have only 128 queues. Each [`Detail`] has one, so that
/// a flood of names costs the other folders nothing.
#[derive(Default)]
pub(super) struct Watcher([Mutex<Option<Queue>>; 2]);

impl Watcher {
    /// Comes before the folder is read.
    pub fn watch(&self, folder: &Dir, detail: Detail) -> Option<Watch> {
        let mut slot = self.0[detail as usize].lock();
        if slot.is_none() {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            *slot = Some(Queue { events, detail, watches: HashMap::new() });
        }
        slot.as_mut()?.add(folder)
    }

    /// Brings every watch up to date.
    pub fn catch_up(&self) {
        for slot in &self.0 {
            // Where events were lost, anything may have changed.
            slot.lock()
                .take_if(|queue| queue.drain().is_err())
                .inspect(|lost| lost.watches.values().for_each(Watch::end));
        }
    }

    /// Gives back the watches of folders that nobody tracks any more.
    pub fn release_unused(&self) {
        for slot in &self.0 {
            if let Some(Queue { events, watches, .. }) = slot.lock().as_mut() {
                for (number, _) in watches.extract_if(|_, watch| Arc::strong_count(&watch.0) == 1) {
                    // It fails if the kernel has ended the watch already.
                    let _ = inotify::remove_watch(&*events, number);
                }
            }
        }
        self.catch_up();
    }
}

struct Queue {
    events: OwnedFd,
    detail: Detail,
    watches: HashMap<i32, Watch>,
}

impl Queue {
    fn add(&mut self, folder: &Dir) -> Option<Watch> {
        let mut flags = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
        flags |= WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::DELETE_SELF;
        flags.set(WatchFlags::ONESHOT, self.detail == Detail::Folder);
        let number = inotify::add_watch(&self.events, format!("/proc/self/fd/{}", folder.as_raw_fd()), flags).ok()?;
        let watch = Watch(Arc::new(Mutex::new(Some(HashSet::new()))));
        // A folder has one number, so whoever watched it before hears no more.
        self.watches.insert(number, watch.clone()).inspect(Watch::end);
        Some(watch)
    }

    fn drain(&mut self) -> Result<(), Errno> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        loop {
            let event = match reader.next() {
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => return Err(Errno::OVERFLOW),
                Err(Errno::AGAIN) => return Ok(()),
                other => other?,
            };
            let Some(watch) = self.watches.get(&event.wd()) else { continue };
            let name = event.file_name().filter(|_| self.detail == Detail::Names);
            if !name.is_some_and(|name| watch.add(OsStr::from_bytes(name.to_bytes()))) {
                self.watches.remove(&event.wd()).inspect(Watch::end);
                let _ = inotify::remove_watch(&self.events, event.wd());
            }
        }
    }
}
