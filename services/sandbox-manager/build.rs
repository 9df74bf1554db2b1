//! Builds the guest as a static program for the manager to embed. It takes a second run of cargo,
//! because linking statically is a setting of a whole build.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let workspace = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for input in ["crates/guest/src", "crates/guest/Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    // A release build embeds the public skills, so it must notice new files.
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none() {
        println!("cargo::rerun-if-changed={}", workspace.join("skills/public").display());
    }
    let (target, out) = (env::var("TARGET")?, PathBuf::from(env::var("OUT_DIR")?));
    // `OUT_DIR` is `PROFILE/build/PACKAGE/out`. Beside the profiles, one build serves them all.
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("static");

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(&workspace).args(["build", "--quiet", "--package=brocket-guest", "--profile=guest"]);
    cargo.args(["--target", &target, "--target-dir"]).arg(&target_dir);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static");
    // The outer build holds the lock on its folders, and its linter and features are not for the guest.
    cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir);
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CARGO_RESOLVER_FEATURE_UNIFICATION");
    if !cargo.status()?.success() {
        return Err("cannot build the guest. Linking it needs the static C library: libc6-dev or glibc-static".into());
    }

    let binary = out.join("brocket-guest");
    std::fs::copy(target_dir.join(target).join("guest/brocket-guest"), &binary)?;
    println!("cargo::rustc-env=BROCKET_GUEST_BINARY={}", binary.display());
    Ok(())
}
