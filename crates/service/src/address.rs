//! Requests to URLs that a client chose, which must not reach the server's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::client::root_cause;

const LIMIT: Duration = Duration::from_secs(10);

/// Whether the address is one of the internet's, and not loopback, private, link-local or reserved.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        [0 | 224..=255, ..] // "this network", multicast, future use and broadcast
            | [100, 64..=127, ..] // carrier-grade NAT
            | [192, 0, 0, _] // protocol assignments
            | [192, 88, 99, _] // 6to4 relays
            | [198, 18 | 19, ..] // benchmarks
            | [168, 63, 129, 16] // Azure's host agent
    );
    !(reserved
        || address.is_loopback()
        || address.is_private()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            embedded(high, low)
        }
        // Protocol assignments (Teredo among them) and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OutboundError {
    #[error("the URL must be a whole http or https URL")]
    InvalidUrl,
    #[error("{0} is not a public address, and is not among the allowed hosts")]
    Private(String),
    #[error("the request failed: {0}")]
    Failed(String),
    #[error("the server answered with status {0}")]
    Status(u16),
}

/// An HTTP client that reaches public addresses and the allowed hosts, and follows no redirect.
#[derive(Clone)]
pub struct Outbound {
    rule: Rule,
    /// Built at first use, since that reads the system's certificates.
    http: Arc<OnceLock<Result<reqwest::Client, OutboundError>>>,
}

/// `allow_hosts` holds names and addresses that may be private.
pub fn outbound_client(allow_hosts: Vec<String>) -> Outbound {
    Outbound { rule: Rule(allow_hosts.iter().map(|host| canonical(host)).collect()), http: Arc::default() }
}

impl Outbound {
    /// What can be told without resolving the host.
    pub fn check(&self, url: &str) -> Result<(), OutboundError> {
        self.parse(url).map(drop)
    }

    pub async fn post_json(&self, url: &str, body: Vec<u8>) -> Result<(), OutboundError> {
        let url = self.parse(url)?;
        let http = self.http.get_or_init(|| self.build()).clone()?;
        match http.post(url).header("content-type", "application/json").body(body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(OutboundError::Status(response.status().as_u16())),
            Err(error) => {
                let error = error.without_url();
                let mut causes =
                    std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source());
                let refusal = causes.find_map(|cause| cause.downcast_ref::<OutboundError>());
                Err(refusal.cloned().unwrap_or_else(|| OutboundError::Failed(root_cause(&error))))
            }
        }
    }

    fn parse(&self, url: &str) -> Result<Url, OutboundError> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(OutboundError::InvalidUrl)?;
        let host = canonical(url.host_str().ok_or(OutboundError::InvalidUrl)?);
        // A literal address never reaches the resolver.
        match url.host() {
            Some(Host::Ipv4(address)) => self.rule.admit(&host, address.into())?,
            Some(Host::Ipv6(address)) => self.rule.admit(&host, address.into())?,
            _ if host == "localhost" || host.ends_with(".localhost") => {
                self.rule.admit(&host, Ipv4Addr::LOCALHOST.into())?
            }
            _ => {}
        }
        Ok(url)
    }

    fn build(&self) -> Result<reqwest::Client, OutboundError> {
        reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .dns_resolver(self.rule.clone())
            .timeout(LIMIT)
            .build()
            .map_err(|error| OutboundError::Failed(root_cause(&error)))
    }
}

fn canonical(host: &str) -> String {
    host.trim().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

/// As the client's resolver, it checks the very addresses that are then connected to.
#[derive(Clone)]
struct Rule(Arc<[String]>);

impl Rule {
    fn admit(&self, host: &str, address: IpAddr) -> Result<(), OutboundError> {
        let allowed =
            is_public(address) || self.0.iter().any(|allowed| allowed == host || allowed.parse() == Ok(address));
        if allowed { Ok(()) } else { Err(OutboundError::Private(host.to_owned())) }
    }
}

impl Resolve for Rule {
    fn resolve(&self, name: Name) -> Resolving {
        let rule = self.clone();
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let host = canonical(name.as_str());
            addresses.iter().try_for_each(|address| rule.admit(&host, address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_of_the_internet_are_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.169.254 172.31.0.1 192.168.0.1 198.18.0.1 224.0.0.1 \
                       255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:a00:1:: 2001::1";
        let public = "1.1.1.1 100.128.0.1 172.32.0.1 2606:4700::1 ::ffff:1.1.1.1 64:ff9b::101:101";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_private_host_is_refused_however_it_is_spelt_unless_it_is_allowed() {
        let (strict, lenient) = (outbound_client(Vec::new()), outbound_client(vec!["127.0.0.1".into()]));
        for url in
            ["http://127.1/", "http://2130706433/", "http://0x7f.0.0.1/", "http://LOCALHOST./", "http://a@127.0.0.1/"]
        {
            assert!(matches!(strict.check(url), Err(OutboundError::Private(_))), "{url}");
            assert_eq!(lenient.check(url), Ok(()), "{url}");
        }
        assert!(lenient.check("http://[::1]/").is_err());
        assert_eq!(strict.check("file:///etc/hosts"), Err(OutboundError::InvalidUrl));
    }
}
