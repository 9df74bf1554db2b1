//! Says where the web app's files are. A release build embeds them, and builds them first if nobody has, as under
//! `cargo install`. A debug build reads `web/dist` at each request.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let web = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../../web");
    let mut files = web.join("dist");
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some() {
        println!("cargo::rerun-if-changed=build.rs");
    } else if files.join("index.html").exists() {
        println!("cargo::rerun-if-changed={}", files.display());
    } else {
        println!("cargo::rerun-if-changed={}", web.display());
        files = build(&web, &PathBuf::from(env::var("OUT_DIR")?).join("web"))?;
    }
    println!("cargo::rustc-env=BROCKET_WEB_APP={}", files.display());
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    Ok(())
}

/// That saves over 4 MB of the file, and of memory at every start. The loader must be glibc's, from 2.36 on.
fn can_pack_relocations() -> bool {
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|output| output.stdout).unwrap_or_default();
    let minor =
        String::from_utf8_lossy(&said).trim().strip_prefix("glibc 2.").and_then(|minor| minor.parse::<u32>().ok());
    minor >= Some(36) && env::var("HOST") == env::var("TARGET")
}

/// In a copy, since a build must leave its source as it is.
fn build(web: &Path, copy: &Path) -> Result<PathBuf, Box<dyn Error>> {
    fs::remove_dir_all(copy).ok();
    copy_sources(web, copy)?;
    for arguments in [&["ci", "--no-audit", "--no-fund"][..], &["run", "build"]] {
        match Command::new("npm").args(arguments).current_dir(copy).stdout(io::stderr()).status() {
            Ok(status) if status.success() => {}
            Ok(status) => {
                return Err(format!("cannot build the web app: `npm {}` ended with {status}", arguments[0]).into());
            }
            Err(cause) => {
                return Err(format!("building the web app needs npm, from Node 20.19 or later: {cause}").into());
            }
        }
    }
    fs::remove_dir_all(copy.join("node_modules"))?;
    Ok(copy.join("dist"))
}

fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if !path.is_dir() {
            fs::copy(path, to.join(name))?;
        } else if name != "node_modules" {
            copy_sources(&path, &to.join(name))?;
        }
    }
    Ok(())
}
