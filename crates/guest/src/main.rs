//! `serve CONFIG` is a sandbox's main process, `file` performs one file operation for it, `program` runs a
//! program agent, `shell` starts a terminal's shell, and `launch` starts bubblewrap on the host.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use brocket_guest::{files, launch, program, server};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let result = match arguments.as_slice() {
        [mode, config] if mode == "serve" => serve(config.as_bytes()),
        [mode] if mode == "file" => file(),
        [mode] if mode == "program" => supervise(),
        [mode] if mode == "shell" => server::become_shell().map(|it| match it {}),
        [mode, user, program, rest @ ..] if mode == "launch" => launch::run(user, program, rest).map(|it| match it {}),
        _ => Err(io::Error::other("only Brocket's sandbox manager starts this program")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("brocket-guest: {error}");
        ExitCode::FAILURE
    })
}

fn serve(config: &[u8]) -> io::Result<ExitCode> {
    server::run(serde_json::from_slice(config)?).map(|()| ExitCode::SUCCESS)
}

fn file() -> io::Result<ExitCode> {
    let result = files::perform(serde_json::from_reader(io::stdin().lock())?);
    let (Ok(text) | Err(text)) = &result;
    io::stdout().write_all(text.as_bytes())?;
    Ok(if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn supervise() -> io::Result<ExitCode> {
    let report = program::supervise(serde_json::from_reader(io::stdin().lock())?)?;
    writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?;
    Ok(ExitCode::SUCCESS)
}
