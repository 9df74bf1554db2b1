//! The sandbox's main process. It is one thread around `poll`, so it goes on working when commands
//! have used up the limit on processes.

mod confine;
mod connection;
mod job;
mod output;
mod processes;

use std::collections::HashSet;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::WaitOptions;

use self::connection::Connection;
use self::job::Job;
use crate::text;
use crate::wire::{self, Config, Operation, Reply, Request};

/// Of older jobs whose outcome was collected, only the key is kept.
const KEPT_JOBS: usize = 16;
const MEMORY_CHECKS: Duration = Duration::from_millis(200);

/// Serves the listening socket on standard input until told to stop, or until idle.
pub fn run(config: Config) -> io::Result<()> {
    if !rustix::process::getpid().is_init() {
        return Err(io::Error::other("the guest must be process 1 of a sandbox"));
    }
    confine::apply(&config)?;
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.set_nonblocking(true)?;
    let (exits, on_exit) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, on_exit)?;
    let mut server = Server {
        config,
        listener,
        exits,
        connections: Vec::new(),
        jobs: Vec::new(),
        keys: HashSet::new(),
        last_used: Instant::now(),
        memory_check: None,
        stopping: false,
    };
    let mut buffer = vec![0; 64 << 10];
    while !server.stopping {
        server.turn(&mut buffer)?;
    }
    // Before any connection closes, because that tells the manager that the files are at rest.
    processes::kill_all();
    Ok(())
}

struct Server {
    config: Config,
    listener: UnixListener,
    /// Readable after a child has exited.
    exits: UnixStream,
    connections: Vec<Connection>,
    jobs: Vec<Job>,
    /// Every key that was ever started here.
    keys: HashSet<String>,
    last_used: Instant,
    /// `None` while the guest is the only process.
    memory_check: Option<Instant>,
    stopping: bool,
}

impl Server {
    fn turn(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let was_busy = self.is_busy();
        let mut ready = self.wait()?.into_iter();
        let (knocked, exited) = (ready.next() == Some(true), ready.next() == Some(true));
        for job in self.jobs.iter_mut().filter(|job| job.pipe.is_some()) {
            if ready.next() == Some(true) {
                job.read(buffer);
            }
        }
        if exited {
            self.exits.read(buffer).map(|_| self.reap())?;
        }
        for (index, _) in ready.enumerate().filter(|(_, ready)| *ready) {
            self.connections[index].receive(buffer);
            while let Some(request) = self.connections[index].next_request() {
                self.answer(index, request);
            }
        }
        if knocked {
            self.accept()?;
        }
        self.check_memory();
        self.jobs.iter_mut().for_each(|job| job.advance(&self.config, buffer));
        self.connections.iter_mut().for_each(|connection| connection.send(&self.jobs));
        self.connections.retain(|connection| !connection.closed);
        self.forget_old_jobs();
        if was_busy {
            self.last_used = Instant::now();
        }
        self.stopping |= self.ends_at().is_some_and(|end| end <= Instant::now());
        Ok(())
    }

    /// Says which are ready of: the listener, `exits`, each open pipe and each connection.
    fn wait(&self) -> io::Result<Vec<bool>> {
        let pipes = self.jobs.iter().filter_map(|job| Some(job.pipe.as_ref()?.as_fd()));
        let inputs = [self.listener.as_fd(), self.exits.as_fd()].into_iter().chain(pipes);
        let mut watched: Vec<_> = inputs.map(|input| PollFd::from_borrowed_fd(input, PollFlags::IN)).collect();
        watched.extend(self.connections.iter().map(|connection| {
            let writing = if connection.has_unsent() { PollFlags::OUT } else { PollFlags::empty() };
            PollFd::new(&connection.socket, PollFlags::IN | writing)
        }));
        let wake_at = self.jobs.iter().filter_map(Job::wake_at).chain(self.memory_check).chain(self.ends_at()).min();
        let timeout = wake_at.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        match rustix::event::poll(&mut watched, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {
                Ok(watched.iter().map(|it| !(it.revents() - PollFlags::OUT).is_empty()).collect())
            }
            Err(error) => Err(error.into()),
        }
    }

    fn accept(&mut self) -> io::Result<()> {
        let mut connection = match self.listener.accept() {
            Ok((socket, _)) => Connection::new(socket)?,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => return Ok(()),
            Err(error) => return Err(error),
        };
        connection.queue(&Reply::Hello { version: wire::VERSION, instance: self.config.instance.clone() });
        self.connections.push(connection);
        Ok(())
    }

    fn answer(&mut self, index: usize, request: Request) {
        match request {
            Request::Run { key, operation, offset } => {
                if let Some(operation) = operation
                    && self.keys.insert(key.clone())
                {
                    let job = self.start(&key, &operation);
                    self.jobs.push(job);
                }
                self.attach(index, key, offset);
            }
            Request::Cancel { key } => {
                if let Some(job) = self.jobs.iter_mut().find(|job| job.key == key) {
                    job.kill("Cancelled before it finished.".to_owned());
                }
                self.attach(index, key, u64::MAX);
            }
            Request::Collected => {
                let key = self.connections[index].key.as_ref();
                self.jobs.iter_mut().filter(|job| Some(&job.key) == key).for_each(|job| job.collected = true);
            }
            Request::Stop => self.stopping = true,
            Request::Retire if self.connections.len() == 1 && self.jobs.iter().all(|job| job.collected) => {
                self.stopping = true;
            }
            Request::Retire => self.connections[index].closed = true,
        }
    }

    fn attach(&mut self, index: usize, key: String, offset: u64) {
        if self.jobs.iter().any(|job| job.key == key) {
            self.connections[index].follow(key, offset);
        } else {
            self.connections[index].queue(&Reply::Unknown);
        }
    }

    fn start(&mut self, key: &str, operation: &Operation) -> Job {
        let limit = self.config.max_processes;
        let out_of_processes = |error: &io::Error| error.kind() == ErrorKind::WouldBlock;
        let mut started = Job::start(key, operation, &self.config);
        if started.as_ref().is_err_and(out_of_processes) && self.jobs.iter().all(|job| job.outcome().is_some()) {
            // Otherwise not even `kill` could run.
            processes::kill_all();
            started = Job::start(key, operation, &self.config);
            if let Ok(job) = &mut started {
                job.note(format!("Background processes had reached the limit of {limit}, so they were ended first."));
            }
        }
        self.memory_check.get_or_insert_with(|| Instant::now() + MEMORY_CHECKS);
        started.unwrap_or_else(|error| {
            let cause = if out_of_processes(&error) {
                format!("the sandbox is at its limit of {limit} processes")
            } else {
                text::cause(&error)
            };
            Job::failed(key, format!("The command did not start: {cause}."))
        })
    }

    /// Process 1 inherits every orphan, so this also collects children that no job knows.
    fn reap(&mut self) {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((id, status))) => self.jobs.iter_mut().for_each(|job| job.reaped(id, status)),
                Ok(None) => return,
                Err(_) => return self.memory_check = None,
            }
        }
    }

    fn check_memory(&mut self) {
        if self.memory_check.is_none_or(|at| Instant::now() < at) {
            return;
        }
        let limit = self.config.memory_mb;
        if let Some(process) = processes::enforce_memory(limit << 20) {
            let remark = format!("The sandbox went over its {limit} MB of memory, so `{}` was killed.", process.name);
            self.jobs.iter_mut().for_each(|job| job.note(remark.clone()));
        }
        self.memory_check = Some(Instant::now() + MEMORY_CHECKS);
    }

    fn forget_old_jobs(&mut self) {
        let mut excess = self.jobs.len().saturating_sub(KEPT_JOBS);
        self.jobs.retain(|job| {
            let followed = || self.connections.iter().any(|connection| connection.key.as_ref() == Some(&job.key));
            let forget = excess > 0 && job.collected && job.pipe.is_none() && !followed();
            excess -= usize::from(forget);
            !forget
        });
    }

    fn is_busy(&self) -> bool {
        !self.connections.is_empty() || self.jobs.iter().any(|job| job.outcome().is_none())
    }

    fn ends_at(&self) -> Option<Instant> {
        if self.is_busy() {
            return None;
        }
        let uncollected = self.jobs.iter().filter(|job| !job.collected).filter_map(Job::outcome);
        let graces = uncollected.map(|(_, at)| at + Duration::from_secs(self.config.grace_seconds));
        graces.chain([self.last_used + Duration::from_secs(self.config.idle_seconds)]).max()
    }
}
