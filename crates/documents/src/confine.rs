//! What the converting process gives up before it reads a file. It keeps memory, threads and the socket
//! that it has, and can open no file, make no connection and start no program.

use std::collections::BTreeMap;
use std::error::Error;

use rustix::process::{Resource, Rlimit};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::Limits;

const ALLOWED: &[libc::c_long] = &[
    libc::SYS_brk,
    libc::SYS_clock_gettime,
    libc::SYS_close,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_getpid,
    libc::SYS_getrandom,
    libc::SYS_gettid,
    libc::SYS_madvise,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_read,
    libc::SYS_recvfrom,
    libc::SYS_restart_syscall,
    libc::SYS_rseq,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sched_getaffinity,
    libc::SYS_sched_yield,
    libc::SYS_sendto,
    libc::SYS_set_robust_list,
    libc::SYS_sigaltstack,
    libc::SYS_write,
    libc::SYS_writev,
];

pub(crate) fn apply(limits: Limits) -> Result<(), Box<dyn Error>> {
    // When the host runs short of memory, this goes before the server does.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    limit(Resource::Core, 0)?;
    limit(Resource::Data, limits.memory_mb.saturating_mul(1 << 20))?;
    // The server keeps the time. This ends a process whose server has died.
    limit(Resource::Cpu, limits.seconds.saturating_add(1))?;
    Ok(seccompiler::apply_filter_all_threads(&filter()?)?)
}

fn limit(resource: Resource, most: u64) -> rustix::io::Result<()> {
    let most = Some(rustix::process::getrlimit(resource).maximum.map_or(most, |given| given.min(most)));
    rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })
}

fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let first_is =
        |test, value| SeccompRule::new(vec![SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, value)?]);
    let mut rules: BTreeMap<_, _> = ALLOWED.iter().map(|call| (*call, Vec::new())).collect();
    let thread = libc::CLONE_THREAD as u64;
    rules.insert(libc::SYS_clone, vec![first_is(SeccompCmpOp::MaskedEq(thread), thread)?]);
    rules.insert(libc::SYS_tgkill, vec![first_is(SeccompCmpOp::Eq, std::process::id().into())?]);
    // The C library falls back from `clone3`, whose flags a filter cannot read, when it seems not to exist.
    let absent = SeccompAction::Errno(libc::ENOSYS as u32);
    SeccompFilter::new(rules, absent, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}
