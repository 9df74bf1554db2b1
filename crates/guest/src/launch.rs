//! The step on the host between the manager and bubblewrap. It is a program of its own because
//! doing this in a fork of the large, threaded server would cost more than the sandbox does.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::thread::UnshareFlags;

/// Covered by a tmpfs in this process's own mount namespace only.
const STAGE: &str = "/tmp";

/// Becomes `program` in a session of its own. Where `user` is a number and not `-`, it first drops
/// from root to that user and group.
pub fn run(user: &OsStr, program: &OsStr, arguments: &[OsString]) -> io::Result<Infallible> {
    rustix::process::setsid()?;
    rustix::process::umask(Mode::WGRP | Mode::WOTH);
    // The server's allocator has turned huge pages off, which its children would inherit.
    rustix::thread::disable_transparent_huge_pages(false).ok();
    close_inherited_on_exec()?;
    let (mut program, mut arguments) = (program.to_owned(), arguments.to_vec());
    let mut command;
    if user == "-" {
        command = Command::new(&program);
    } else {
        let id = user.to_string_lossy().parse().map_err(io::Error::other)?;
        let mut sources = bind_sources(&mut arguments);
        // AppArmor knows the system's bubblewrap by its path.
        if !Path::new(&program).starts_with("/usr") {
            sources.push(&mut program);
        }
        stage(sources).map_err(|error| io::Error::other(format!("cannot prepare the mounts as root: {error}")))?;
        command = Command::new(&program);
        command.uid(id).gid(id);
    }
    let error = command.args(arguments).current_dir("/").exec();
    Err(io::Error::other(format!("cannot run {}: {error}", program.display())))
}

fn bind_sources(arguments: &mut [OsString]) -> Vec<&mut OsString> {
    let (mut sources, mut rest) = (Vec::new(), arguments.iter_mut());
    while let Some(argument) = rest.next() {
        if argument == "--bind" || argument == "--ro-bind" {
            sources.extend(rest.next());
        }
    }
    sources
}

/// Gives each path a new one that any user can reach, which one under a home of mode 0700 is not.
#[allow(unsafe_code)]
fn stage(paths: Vec<&mut OsString>) -> io::Result<()> {
    // SAFETY: only unsharing the table of file descriptors is unsound, and this unshares mounts.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    // Opened first, because they may lie under the stage.
    let open = |path: &&mut OsString| rustix::fs::open(path.as_os_str(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let sources: Vec<OwnedFd> = paths.iter().map(open).collect::<Result<_, _>>()?;
    mount::mount("tmpfs", STAGE, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
    for (number, (path, source)) in paths.into_iter().zip(sources).enumerate() {
        let target = format!("{STAGE}/{number}");
        match FileType::from_raw_mode(rustix::fs::fstat(&source)?.st_mode) {
            FileType::Directory => fs::create_dir(&target)?,
            _ => drop(File::create(&target)?),
        }
        mount::mount_bind(format!("/proc/self/fd/{}", source.as_raw_fd()), &target)?;
        *path = target.into();
    }
    Ok(())
}

/// Whatever started the server may have left it open files, which a sandbox must not get.
#[allow(unsafe_code)]
fn close_inherited_on_exec() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Ok(descriptor @ 3..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: this sets a flag on a descriptor. It closes nothing and touches no memory.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}
