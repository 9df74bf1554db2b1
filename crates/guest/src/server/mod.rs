//! The sandbox's main process. It is one thread around `poll`, so it goes on working when commands
//! have used up the limit on processes.

mod cgroup;
mod confine;
mod connection;
mod job;
mod limits;
mod output;
pub(crate) mod processes;
mod proxy;
mod quota;
mod readiness;
mod terminal;

use std::collections::HashSet;
use std::io::{self, ErrorKind, Read};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::WaitOptions;

use self::connection::Connection;
use self::job::Job;
use self::limits::Limits;
use self::proxy::Proxy;
use self::readiness::Readiness;
use self::terminal::Terminal;
pub use self::terminal::become_shell;
use crate::wire::{self, Config, Operation, Reply, Request};

/// Of older jobs whose outcome was collected, only the key is kept.
const KEPT_JOBS: usize = 16;

/// Serves its socket until told to stop, or until idle.
pub fn run(config: Config) -> io::Result<()> {
    if !rustix::process::getpid().is_init() {
        return Err(io::Error::other("the guest must be process 1 of a sandbox"));
    }
    confine::apply(&config)?;
    let listener = match &config.socket {
        Some(path) => UnixListener::bind(path)
            .map_err(|error| io::Error::other(format!("cannot make its socket at {path}: {error}")))?,
        None => UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?),
    };
    listener.set_nonblocking(true)?;
    let (exits, on_exit) = UnixStream::pair()?;
    signal_hook::low_level::pipe::register(libc::SIGCHLD, on_exit)?;
    let mut server = Server {
        limits: Limits::new(&config),
        config,
        listener,
        exits,
        connections: Vec::new(),
        proxy: Proxy::open()?,
        terminals: Vec::new(),
        jobs: Vec::new(),
        keys: HashSet::new(),
        last_used: Instant::now(),
        stopping: false,
    };
    let mut buffer = vec![0; 64 << 10];
    while !server.stopping {
        server.turn(&mut buffer)?;
    }
    // Before any connection closes, because that tells the manager that the files are at rest.
    processes::kill_all(|_, _| {});
    Ok(())
}

struct Server {
    config: Config,
    listener: UnixListener,
    /// Readable after a child has exited.
    exits: UnixStream,
    connections: Vec<Connection>,
    proxy: Proxy,
    terminals: Vec<Terminal>,
    jobs: Vec<Job>,
    /// Every key that was ever started here.
    keys: HashSet<String>,
    last_used: Instant,
    limits: Limits,
    stopping: bool,
}

impl Server {
    fn turn(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let was_working = self.is_working();
        let ready = self.wait()?;
        for job in self.jobs.iter_mut().filter(|job| job.pipe.as_ref().is_some_and(|pipe| ready.has(pipe))) {
            job.read(buffer);
        }
        if ready.has(&self.exits) {
            self.exits.read(buffer).map(|_| self.reap())?;
        }
        // From the end, because some leave the list.
        for index in (0..self.connections.len()).rev() {
            if ready.has(&self.connections[index].socket) {
                self.serve(index, buffer);
            }
        }
        self.proxy.advance(&ready, buffer);
        self.terminals.retain_mut(|terminal| terminal.advance(&ready, buffer));
        if ready.has(&self.listener) {
            self.accept()?;
        }
        self.limits.check(&mut self.jobs);
        self.jobs.iter_mut().for_each(|job| job.advance(&self.config, buffer));
        self.connections.iter_mut().for_each(|connection| connection.send(&self.jobs));
        // The proxy's connections never close here, so a background download keeps no sandbox from its idle end.
        let was_used = was_working || self.connections.iter().any(|connection| connection.closed);
        self.connections.retain(|connection| !connection.closed);
        self.forget_old_jobs();
        if was_used {
            self.last_used = Instant::now();
        }
        self.stopping |= self.ends_at().is_some_and(|end| end <= Instant::now());
        Ok(())
    }

    fn wait(&self) -> io::Result<Readiness> {
        let pipes = self.jobs.iter().filter_map(|job| Some(job.pipe.as_ref()?.as_fd()));
        let inputs = [self.listener.as_fd(), self.exits.as_fd()].into_iter().chain(pipes);
        let mut watched: Vec<_> = inputs.map(|input| PollFd::from_borrowed_fd(input, PollFlags::IN)).collect();
        watched.extend(self.connections.iter().map(|connection| {
            let writing = if connection.has_unsent() { PollFlags::OUT } else { PollFlags::empty() };
            PollFd::new(&connection.socket, PollFlags::IN | writing)
        }));
        self.proxy.watch(&mut watched);
        self.terminals.iter().for_each(|terminal| terminal.watch(&mut watched));
        let wake_at = self.jobs.iter().filter_map(Job::wake_at).chain(self.limits.check_at).chain(self.ends_at()).min();
        let timeout = wake_at.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        match rustix::event::poll(&mut watched, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(Readiness::of(&watched)),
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

    fn serve(&mut self, index: usize, buffer: &mut [u8]) {
        self.connections[index].receive(buffer);
        while let Some(request) = self.connections[index].next_request() {
            if self.answer(index, request).is_break() {
                return;
            }
        }
    }

    /// Breaks if the connection has left the list.
    fn answer(&mut self, index: usize, request: Request) -> ControlFlow<()> {
        let leaves = matches!(request, Request::Proxy | Request::Answer | Request::Terminal(_));
        match request {
            Request::Proxy => self.proxy.report_to(self.connections.remove(index)),
            Request::Answer => self.proxy.answer(self.connections.remove(index).socket),
            Request::Terminal(size) => {
                self.terminals.push(Terminal::open(self.connections.remove(index), size, self.terminals.len()));
                self.limits.watch();
            }
            Request::Input(_) | Request::Resize(_) => self.connections[index].closed = true,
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
            Request::Retire if self.can_retire() => {
                self.stopping = true;
            }
            Request::Retire => self.connections[index].closed = true,
        }
        if leaves { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn can_retire(&self) -> bool {
        self.connections.len() == 1
            && self.terminals.is_empty()
            && self.jobs.iter().all(|job| job.is_spent(&self.config))
    }

    fn attach(&mut self, index: usize, key: String, offset: u64) {
        if self.jobs.iter().any(|job| job.key == key) {
            self.connections[index].follow(key, offset);
        } else {
            self.connections[index].queue(&Reply::Unknown);
        }
    }

    fn start(&mut self, key: &str, operation: &Operation) -> Job {
        let alone = self.jobs.iter().all(|job| job.outcome().is_some());
        let spawn = |may_write| Job::start(key, operation, &self.config, may_write);
        self.limits.start((key, operation), alone, &mut self.terminals, spawn)
    }

    /// Process 1 inherits every orphan, so this also collects children that no job knows.
    fn reap(&mut self) {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((id, status))) => {
                    if let Some(index) = self.jobs.iter_mut().position(|job| job.reaped(id, status)) {
                        self.limits.after_job(&mut self.jobs, index);
                    }
                    self.terminals.iter_mut().for_each(|terminal| terminal.reaped(id, status));
                }
                Ok(None) => return,
                Err(_) => return self.limits.rest(),
            }
        }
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
        !self.connections.is_empty() || self.is_working()
    }

    fn is_working(&self) -> bool {
        !self.terminals.is_empty() || self.jobs.iter().any(|job| job.outcome().is_none())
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
