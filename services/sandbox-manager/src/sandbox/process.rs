//! The process backend: a sandbox is the guest under bubblewrap.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::sandbox::WORKSPACE;
use parking_lot::Mutex;
use tokio::process::{Child, Command};
use uuid::Uuid;

use super::kit::MOUNT as KIT;
use super::loss::Loss;
use super::{Link, SOCKET, environment, guest_config, kit, meter, mounts, pool, programs, socket_path, unconfined};
use crate::disk::Disk;
use crate::error::{Error, if_found};
use crate::{Settings, Shared, blocking, python, skills};

/// What bubblewrap and the guest print. It is a file because they outlive the manager.
const STDERR: &str = "stderr";
/// The user and group inside a sandbox.
const USER: u32 = 1000;
const NODE: &str = "/opt/node";
/// Folders of their own on some systems, and links into `/usr` on most.
const BESIDE_USR: [&str; 4] = ["/bin", "/sbin", "/lib", "/lib64"];
/// The rest of `/etc` describes the host, and may hold the server's configuration.
const FROM_ETC: [&str; 11] = [
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/matplotlibrc",
    "/etc/mime.types",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
];
/// The parts of `/usr` where a host keeps its own applications, settings and data.
const PRIVATE_IN_USR: [&str; 4] = ["/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var"];

#[derive(Default)]
pub(super) struct Bubblewrap {
    /// Looked for at the first command, and again until it is found.
    host: Mutex<Option<Arc<Host>>>,
}

struct Host {
    bubblewrap: PathBuf,
    kit: PathBuf,
    /// The part of the command line that all sandboxes share.
    system: Arguments,
}

#[derive(Clone, Default)]
struct Arguments(Vec<OsString>);

impl Arguments {
    fn add<const N: usize>(&mut self, words: [&str; N]) {
        self.0.extend(words.map(OsString::from));
    }

    fn mount(&mut self, option: &str, source: impl AsRef<OsStr>, target: impl AsRef<OsStr>) {
        self.0.extend([option.into(), source.as_ref().into(), target.as_ref().into()]);
    }
}

pub(super) async fn launch(shared: &Arc<Shared>, id: &ThreadId, user: Option<UserId>) -> Result<Link, Error> {
    let owned = id.clone();
    blocking(shared, move |shared| start(shared, &owned, user)).await?;
    match super::find(shared, id).await? {
        Some(link) => Ok(link),
        None => Err(explain(&shared.disk.threads.read_to_string(format!("{id}/{STDERR}"))?)),
    }
}

/// The manager listens and hands the socket over, so it can connect before the guest is up.
fn start(shared: &Arc<Shared>, id: &ThreadId, user: Option<UserId>) -> Result<(), Error> {
    let Shared { disk, settings, sandboxes, .. } = &**shared;
    let (thread, instance) = (disk.make_thread(id)?, Uuid::new_v4().to_string());
    mounts::prepare(&thread, disk.owner)?;
    let (own_skills, config) = (shared.skills.custom_mirror(user)?, guest_config(settings, &instance, None)?);
    let mut command = sandboxes.bubblewrap.command(disk, settings, (id, &own_skills), &config)?;
    if_found(thread.remove_file(SOCKET))?;
    command.stdin(OwnedFd::from(UnixListener::bind(socket_path(disk, id))?));
    let mut child = spawn(command.stderr(thread.create(STDERR)?.into_std()))?;
    meter::spawned();
    pool::started(shared, id, &instance);
    let shared = shared.clone();
    tokio::spawn(async move {
        // Bubblewrap reports a signal as an exit code above 128.
        let was_killed = child.wait().await.is_ok_and(|status| status.code().is_none_or(|code| code > 128));
        pool::ended(&shared, &instance, was_killed.then_some(Loss::Process));
    });
    Ok(())
}

impl Bubblewrap {
    /// The command that starts the thread's sandbox, given a listening socket as its standard input.
    fn command(
        &self,
        disk: &Disk,
        settings: &Settings,
        (id, own_skills): (&ThreadId, &Path),
        config: &str,
    ) -> Result<Command, Error> {
        let host = self.host(disk, settings)?;
        let mut arguments = host.system.clone();
        add_python(&mut arguments, settings);
        for bind in mounts::binds(disk, &Path::new("threads").join(id.as_str()))? {
            let option = if bind.writable { "--bind" } else { "--ro-bind" };
            arguments.mount(option, disk.root.join(bind.source), bind.target);
        }
        arguments.mount("--ro-bind", disk.root.join(skills::PUBLIC_MIRROR), skills::PUBLIC_MOUNT);
        arguments.mount("--ro-bind", own_skills, skills::CUSTOM_MOUNT);
        arguments.add(["--remount-ro", "/", "--chdir", WORKSPACE, &format!("{KIT}/{}", kit::GUEST), "serve", config]);

        let mut command = Command::new(host.kit.join(kit::GUEST));
        let user = disk.owner.map_or_else(|| "-".to_owned(), |id| id.to_string());
        command.args(["launch", &user]).arg(&host.bubblewrap).args(arguments.0).env_clear().stdout(Stdio::null());
        Ok(command)
    }

    fn host(&self, disk: &Disk, settings: &Settings) -> Result<Arc<Host>, Error> {
        let mut known = self.host.lock();
        if let Some(host) = &*known {
            return Ok(host.clone());
        }
        let bubblewrap = programs::find(&settings.bubblewrap).ok_or_else(|| {
            unconfined(
                &format!("bubblewrap ({}) is not installed", settings.bubblewrap.display()),
                "Install it: `apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`. \
                 Or use Docker, with BROCKET_SANDBOX=docker.",
            )
        })?;
        let kit = kit::install(disk, (USER, USER))?;
        let mut system = Arguments::default();
        add_system(&mut system, disk, &kit);
        add_scratch(&mut system, settings, can_size_tmpfs(&bubblewrap));
        add_node(&mut system);
        Ok(known.insert(Arc::new(Host { bubblewrap, kit, system })).clone())
    }
}

pub(crate) fn can_size_tmpfs(bubblewrap: &Path) -> bool {
    programs::output_of(bubblewrap, &["--help"]).is_some_and(|help| help.contains("--size"))
}

fn add_system(arguments: &mut Arguments, disk: &Disk, kit: &Path) {
    arguments.add(["--unshare-all", "--unshare-user", "--new-session", "--as-pid-1", "--hostname", "sandbox"]);
    arguments.add(["--uid", &USER.to_string(), "--gid", &USER.to_string(), "--proc", "/proc", "--dev", "/dev"]);
    // The launcher makes the sources of `--ro-bind` and `--bind` reachable. The system's folders already are.
    arguments.add(["--ro-bind-try", "/usr", "/usr"]);
    for folder in BESIDE_USR {
        match Path::new(folder).read_link() {
            Ok(target) => arguments.mount("--symlink", target, folder),
            Err(_) => arguments.add(["--ro-bind-try", folder, folder]),
        }
    }
    for path in FROM_ETC.into_iter().filter(|path| Path::new(path).exists()) {
        arguments.add(["--ro-bind-try", path, path]);
    }
    arguments.add(["--symlink", "/usr/lib/os-release", "/etc/os-release"]);
    for private in private_folders_in_usr(disk) {
        arguments.0.extend(["--tmpfs".into(), private.clone().into(), "--remount-ro".into(), private.into()]);
    }
    arguments.mount("--ro-bind", kit, KIT);
    for name in kit::ETC {
        arguments.mount("--symlink", format!("{KIT}/{name}"), format!("/etc/{name}"));
    }
    for (name, value) in environment::variables(&format!("{}/bin:{NODE}/bin:{}", python::MOUNT, programs::SYSTEM_PATH))
    {
        arguments.add(["--setenv", name, &value]);
    }
}

/// The folders that may hold the server's secrets, where `/usr` would show them.
fn private_folders_in_usr(disk: &Disk) -> Vec<PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    // Some system accounts have `/usr/sbin` for a home.
    let home = home.filter(|home| home.components().count() > 3);
    let holds_programs = |folder: &Path| programs::SYSTEM_PATH.split(':').any(|it| Path::new(it).starts_with(folder));
    let started_in = std::env::current_dir().ok().filter(|it| it.join("config.yaml").exists() && !holds_programs(it));
    let usual = PRIVATE_IN_USR.into_iter().filter_map(|folder| Path::new(folder).canonicalize().ok());
    // Where a folder on the way is closed to others, bubblewrap could not get past it, so that one is covered.
    let outermost = |folder: PathBuf| {
        let closed = |it: &&Path| it.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 1 == 0);
        folder.ancestors().filter(closed).last().filter(|_| disk.owner.is_some()).unwrap_or(&folder).to_owned()
    };
    let private = usual.chain(home).chain(started_in).chain([disk.data_dir.clone()]);
    let mut folders: Vec<_> = private.filter(|folder| folder.starts_with("/usr")).map(outermost).collect();
    // Nothing can be mounted inside a folder that is already covered.
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

fn add_scratch(arguments: &mut Arguments, settings: &Settings, can_size: bool) {
    for folder in ["/tmp", "/dev/shm"] {
        if can_size {
            arguments.add(["--size", &(settings.tmp_mb << 20).to_string()]);
        }
        arguments.add(["--tmpfs", folder]);
    }
    arguments.add(["--remount-ro", "/dev"]);
}

/// Only the binary and npm: the folder around them can be a home.
fn add_node(arguments: &mut Arguments) {
    let Some(node) = programs::node_outside_the_system() else { return };
    arguments.mount("--ro-bind", &node, format!("{NODE}/bin/node"));
    if let Some(npm) = node.ancestors().nth(2).map(|it| it.join("lib/node_modules/npm")).filter(|it| it.is_dir()) {
        arguments.mount("--ro-bind", npm, format!("{NODE}/npm"));
        for name in ["npm", "npx"] {
            arguments.mount("--symlink", format!("../npm/bin/{name}-cli.js"), format!("{NODE}/bin/{name}"));
        }
    }
}

fn add_python(arguments: &mut Arguments, settings: &Settings) {
    let Some(python) = python::Environment::installed(settings) else { return };
    for (source, target) in python.mounts() {
        arguments.mount("--ro-bind", source, target);
    }
    for (target, link) in python.links() {
        arguments.mount("--symlink", target, link);
    }
    if let Some(libraries) = python.library_path() {
        arguments.add(["--setenv", "LD_LIBRARY_PATH", &libraries]);
    }
}

/// Turns what a sandbox printed before it failed to start into the cause and the remedy.
fn explain(stderr: &str) -> Error {
    let said = stderr.lines().next().unwrap_or("it ended without a word").trim_end_matches('.');
    let mentions = |words: &[&str]| words.iter().any(|word| stderr.contains(word));
    let remedy = if mentions(&["mounts as root"]) {
        "This root user may not make mounts, as in a container. Run Brocket as an ordinary user."
    } else if mentions(&["namespace", "uid map", "RTM_NEWADDR", "mount proc", "slave"]) {
        "Allow unprivileged user namespaces: set the sysctl user.max_user_namespaces above 0, and \
         kernel.unprivileged_userns_clone to 1 where it exists. On Ubuntu 24.04 and later, give bwrap an AppArmor \
         profile that allows `userns`. A container needs its seccomp, AppArmor and systempaths options unconfined."
    } else {
        "`brocket doctor` checks what a sandbox needs."
    };
    unconfined(&format!("the sandbox did not start ({said})"), remedy)
}

fn spawn(command: &mut Command) -> Result<Child, Error> {
    let started = Instant::now();
    loop {
        match command.spawn() {
            // A child that another thread made while the guest was being written holds it open until its own exec.
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy && started.elapsed().as_secs() < 5 => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let remedy = "Move the data folder to a file system that is not mounted noexec.";
                return Err(unconfined("programs in the data folder may not be run", remedy));
            }
            other => return Ok(other?),
        }
    }
}
