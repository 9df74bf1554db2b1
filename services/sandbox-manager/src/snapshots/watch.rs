//! Which folders have changed, by inotify. Without a watch a folder is simply read every time, so
//! running out of watches costs only speed.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

#[derive(Clone, Default)]
pub(super) struct Watch(Arc<AtomicBool>);

impl Watch {
    /// As of the last [`Watcher::catch_up`].
    pub fn is_quiet(&self) -> bool {
        !self.0.load(Ordering::Acquire)
    }

    fn fire(&self) {
        self.0.store(true, Ordering::Release);
    }
}

/// One for the manager, because a user may have only 128.
#[derive(Default)]
pub(super) struct Watcher(Mutex<Option<Inotify>>);

struct Inotify {
    events: OwnedFd,
    watches: HashMap<i32, Watch>,
}

impl Watcher {
    /// Comes before the folder is read. A watch fires once, so a busy folder cannot flood the queue.
    pub fn watch(&self, folder: &Dir) -> Option<Watch> {
        let mut slot = self.0.lock();
        if slot.is_none() {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            *slot = Some(Inotify { events, watches: HashMap::new() });
        }
        let Inotify { events, watches } = slot.as_mut()?;
        let content = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
        let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::DELETE_SELF;
        let path = format!("/proc/self/fd/{}", folder.as_raw_fd());
        let number = inotify::add_watch(&*events, path, content | names | WatchFlags::ONESHOT).ok()?;
        Some(watches.entry(number).or_default().clone())
    }

    /// Fires the watch of every folder that has changed so far.
    pub fn catch_up(&self) {
        let mut slot = self.0.lock();
        let Some(Inotify { events, watches }) = slot.as_mut() else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&*events, &mut buffer);
        loop {
            match reader.next() {
                Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                    watches.remove(&event.wd()).inspect(Watch::fire);
                }
                Err(Errno::AGAIN) => return,
                _ => break,
            }
        }
        // Events were lost, so anything may have changed.
        watches.values().for_each(Watch::fire);
        *slot = None;
    }

    /// Gives back the watches of folders that nobody tracks any more.
    pub fn release_unused(&self) {
        if let Some(Inotify { events, watches }) = self.0.lock().as_mut() {
            for (number, _) in watches.extract_if(|_, watch| Arc::strong_count(&watch.0) == 1) {
                // It fails if the watch has fired meanwhile, which also ends it.
                let _ = inotify::remove_watch(&*events, number);
            }
        }
        self.catch_up();
    }
}
