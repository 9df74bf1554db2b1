//! A private Postgres server, made from the system's binaries.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use uuid::Uuid;

use crate::Port;
use crate::scratch::Scratch;

const MISSING: &str = "The tests need Postgres's server programs, and found no initdb. Install them \
    (`apt-get install postgresql`, `dnf install postgresql-server`), or name their folder in BROCKET_TEST_POSTGRES_BIN.";

/// SIGQUIT makes the server end its children and give back its shared memory.
const STOP: &str = r#"kill -QUIT "$(head -n 1 "$0/data/postmaster.pid")" &&
for _ in $(seq 200); do [ -e "$0/data/postmaster.pid" ] || break; sleep 0.05; done"#;

pub struct Postgres {
    folder: Scratch,
    programs: PathBuf,
    /// Whom to run as, since Postgres refuses root.
    account: Option<(u32, u32)>,
    port: Port,
    password: String,
}

/// The ways to stop a server, by `pg_ctl`'s names.
#[derive(Debug, Clone, Copy)]
pub enum Shutdown {
    /// Orderly, with open transactions rolled back.
    Fast,
    /// A crash: the next start recovers from the log.
    Immediate,
}

impl Postgres {
    /// A server for one test that means to stop it. Others share one, through [`crate::Database::postgres`].
    pub fn new() -> Self {
        // Tests end processes, never the machine, so the page cache is as good as the disk.
        Self::with("fsync = off")
    }

    /// One that flushes its commits, for a benchmark.
    pub fn durable() -> Self {
        Self::with("fsync = on")
    }

    fn with(setting: &str) -> Self {
        let server = Self {
            programs: find_programs().expect(MISSING),
            folder: Scratch::new(STOP),
            account: rustix::process::geteuid().is_root().then(unprivileged_account),
            port: Port::reserve(),
            password: Uuid::new_v4().simple().to_string(),
        };
        let folder = server.folder.path();
        if let Some((user, group)) = server.account {
            chown(folder, Some(user), Some(group)).expect("root can give a folder away");
        }
        fs::write(folder.join("password"), &server.password).expect("the folder is writable");
        let access = ["--username=brocket", "--auth=password", "--pwfile=password"];
        server.run("initdb", &[&access[..], &["--encoding=UTF8", "--no-locale", "--no-sync"]].concat());
        let settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {}\nunix_socket_directories = ''\n\
             max_connections = 400\n{setting}\n",
            server.port.number()
        );
        fs::write(folder.join("data/postgresql.auto.conf"), settings).expect("the folder is writable");
        server.start();
        server
    }

    /// Makes an empty database, and returns its URL.
    pub fn create_database(&self) -> String {
        let name = format!("test_{}", Uuid::new_v4().simple());
        self.run("createdb", &[&format!("--maintenance-db={}", self.url("postgres")), &name]);
        self.url(&name)
    }

    /// One of Postgres's client programs, such as `psql`.
    pub fn program(name: &str) -> Command {
        Command::new(find_programs().expect(MISSING).join(name))
    }

    pub fn pid(&self) -> u32 {
        let file = fs::read_to_string(self.folder.path().join("data/postmaster.pid")).expect("the server runs");
        file.lines().next().and_then(|pid| pid.parse().ok()).expect("the file starts with the pid")
    }

    pub fn start(&self) {
        self.run("pg_ctl", &["start", "--wait", "--log=log"]);
    }

    pub fn stop(&self, how: Shutdown) {
        let mode = match how {
            Shutdown::Fast => "--mode=fast",
            Shutdown::Immediate => "--mode=immediate",
        };
        self.run("pg_ctl", &["stop", "--wait", mode]);
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://brocket:{}@127.0.0.1:{}/{database}", self.password, self.port.number())
    }

    fn run(&self, program: &str, arguments: &[&str]) {
        let folder = self.folder.path();
        let mut command = Command::new(self.programs.join(program));
        command.args(arguments).current_dir(folder).env_clear().env("PGDATA", folder.join("data"));
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        let output = command.output().unwrap_or_else(|cause| panic!("Cannot run {program}: {cause}. {MISSING}"));
        let log = || fs::read_to_string(folder.join("log")).unwrap_or_default();
        assert!(output.status.success(), "{program} failed: {}\n{}", String::from_utf8_lossy(&output.stderr), log());
    }
}

impl Default for Postgres {
    fn default() -> Self {
        Self::new()
    }
}

fn find_programs() -> Option<PathBuf> {
    let candidates = match env::var_os("BROCKET_TEST_POSTGRES_BIN") {
        Some(folder) => vec![folder.into()],
        None => env::split_paths(&env::var_os("PATH").unwrap_or_default()).chain(newest_debian_version()).collect(),
    };
    // A link on the PATH may lead to a folder that has the other programs.
    let initdb = candidates.iter().find_map(|folder| folder.join("initdb").canonicalize().ok())?;
    initdb.parent().map(Path::to_owned)
}

/// Debian and Ubuntu keep the server's programs off the PATH.
fn newest_debian_version() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
    let servers = versions.filter(|version| version.path().join("bin/initdb").exists());
    let newest = servers.max_by_key(|version| version.file_name().to_string_lossy().parse::<u32>().ok())?;
    Some(newest.path().join("bin"))
}

fn unprivileged_account() -> (u32, u32) {
    let accounts = fs::read_to_string("/etc/passwd").expect("/etc/passwd is readable");
    let ids = |name: &str| {
        let mut fields = accounts.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.split(':');
        Some((fields.nth(1)?.parse().ok()?, fields.next()?.parse().ok()?))
    };
    ids("postgres").or_else(|| ids("nobody")).expect("Postgres refuses root: add a user named postgres.")
}
