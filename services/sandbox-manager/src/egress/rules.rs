//! Whether a connection is allowed. Nothing here does I/O.

use std::fmt;
use std::net::IpAddr;

use brocket_protocol::egress::{EgressMode, EgressPolicy, HostName, HostRule, ServerEgress};
use brocket_service::address::is_public;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub host: HostName,
    pub port: u16,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// No message holds a resolved address, which would tell a sandbox how the server's network is laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the {0} policy allows no connections")]
    Closed(Whose),
    #[error("the host is not on the {0} allowlist")]
    Unlisted(Whose),
    #[error("its address is not public, and only an admin can add an internal host")]
    Private,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Whose {
    Server,
    Thread,
    Run,
    Program,
}

impl fmt::Display for Whose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "server's",
            Self::Thread => "thread's",
            Self::Run => "run's",
            Self::Program => "program agent's",
        })
    }
}

/// The policies that a sandbox is under.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rules {
    pub server: ServerEgress,
    pub thread: EgressPolicy,
    pub run: Option<EgressPolicy>,
    /// The hosts that were granted to the program agent that it runs.
    pub program: Option<EgressPolicy>,
}

impl Rules {
    /// Comes before the look-up, which alone could carry data to a name's owner.
    pub fn admit_host(&self, target: &Target) -> Result<(), Refusal> {
        let listed = |hosts: &[HostRule]| covers(hosts, &target.host, target.port);
        let server = (Whose::Server, self.server.mode, listed(&self.server.hosts) || self.is_internal_host(target));
        let narrower = [
            (Whose::Thread, Some(&self.thread)),
            (Whose::Run, self.run.as_ref()),
            (Whose::Program, self.program.as_ref()),
        ];
        let narrower = narrower.into_iter().filter_map(|(whose, it)| Some((whose, it?.mode, listed(&it?.hosts))));
        [server].into_iter().chain(narrower).try_for_each(|(whose, mode, listed)| match mode {
            EgressMode::None => Err(Refusal::Closed(whose)),
            EgressMode::Allowlist if !listed => Err(Refusal::Unlisted(whose)),
            EgressMode::Allowlist | EgressMode::Public => Ok(()),
        })
    }

    /// `address` is one that the target's host resolved to.
    pub fn admit_address(&self, target: &Target, address: IpAddr) -> Result<(), Refusal> {
        self.admit_host(target)?;
        if is_public(address) || self.is_internal(target, address) { Ok(()) } else { Err(Refusal::Private) }
    }

    pub fn is_internal_host(&self, target: &Target) -> bool {
        covers(&self.server.internal_hosts, &target.host, target.port)
    }

    pub fn is_internal(&self, target: &Target, address: IpAddr) -> bool {
        let address = HostName::Address(address.to_canonical());
        self.is_internal_host(target) || covers(&self.server.internal_hosts, &address, target.port)
    }
}

fn covers(rules: &[HostRule], host: &HostName, port: u16) -> bool {
    rules.iter().any(|rule| rule.covers(host, port))
}
