//! Where the service is found, and who may use it.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::str::FromStr;

use constant_time_eq::constant_time_eq;
use pulsegate_engine::{Error, Result};

/// `HOST:PORT`, or a port alone, which is on loopback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub struct Address(pub(crate) SocketAddr);

impl Address {
    pub(crate) fn is_loopback(self) -> bool {
        self.0.ip().to_canonical().is_loopback()
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
            return Ok(Self((Ipv4Addr::LOCALHOST, port).into()));
        }
        let found = text
            .to_socket_addrs()
            .map(|all| all.min_by_key(SocketAddr::is_ipv6));
        let cause = match found {
            Ok(Some(address)) => return Ok(Self(address)),
            Ok(None) => "the host has no address".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(Error::refused(format!("{cause}; give PORT or HOST:PORT")))
    }
}

/// The secret that a service shares with its clients.
#[derive(Clone, derive_more::Debug)]
pub struct Token(#[debug(skip)] String);

impl Token {
    /// From a file that holds nothing else.
    pub fn read(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn fmt::Display| Error::in_file(path.display(), cause);
        let text = std::fs::read_to_string(path).map_err(|error| refuse(&error))?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if !(1..=256).contains(&text.len()) || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refuse(
                &"a token is one word of at most 256 ASCII characters; `openssl rand -hex 16` makes one",
            ));
        }
        Ok(Self(text.to_owned()))
    }

    pub(crate) fn admits(&self, offered: Option<&str>) -> bool {
        offered.is_some_and(|offered| constant_time_eq(self.0.as_bytes(), offered.as_bytes()))
    }

    pub(crate) fn reveal(&self) -> String {
        self.0.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_host_leaves_loopback() {
        let is_loopback = |text: &str| text.parse::<Address>().unwrap().is_loopback();
        assert!(["7000", ":7000", "localhost:0", "[::1]:1"].map(is_loopback) == [true; 4]);
        assert!(["0.0.0.0:7000", "[::]:0"].map(is_loopback) == [false; 2]);
        assert!("70000".parse::<Address>().is_err());
    }
}
