//! The one HTTP client.

use std::time::Duration;

use anyhow::{Result, anyhow};
use url::Url;

/// A variable of the environment, unless it is empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Takes the proxy that curl, git and pip would take for `url`. A token follows no redirect to
/// another host.
pub(super) fn agent(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<ureq::Agent> {
    let mut agent = ureq::builder()
        .redirect_auth_headers(ureq::RedirectAuthHeaders::SameHost)
        .timeout_connect(Duration::from_secs(30))
        .timeout_read(Duration::from_secs(300));
    if let Some(proxy) = proxy(&Url::parse(url)?, variable) {
        // Its address may hold a password.
        let unusable = |_| anyhow!("the proxy in the environment must be like http://host:port");
        agent = agent.proxy(ureq::Proxy::new(proxy).map_err(unusable)?);
    }
    Ok(agent.build())
}

/// The client's own choice heeds neither the scheme nor `no_proxy`.
fn proxy(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let setting = |kind: &str| {
        let name = format!("{kind}_proxy");
        variable(&name).or_else(|| variable(&name.to_uppercase()))
    };
    let host = format!(".{}", url.host_str()?);
    let exempt = setting("no").unwrap_or_default().to_lowercase();
    let mut exempt = exempt
        .split(',')
        .map(|entry| entry.trim().trim_start_matches('.'));
    let is_direct = exempt.any(|entry| entry == "*" || host.ends_with(&format!(".{entry}")));
    setting(url.scheme())
        .or_else(|| setting("all"))
        .filter(|_| !is_direct)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_is_that_of_the_scheme_unless_the_host_is_exempt() {
        let variable = |name: &str| match name {
            "ALL_PROXY" => Some("any".into()),
            "https_proxy" => Some("secure".into()),
            "NO_PROXY" => Some("localhost, .Example.org".into()),
            _ => None,
        };
        for (url, expected) in [
            ("https://notexample.org/a", Some("secure")),
            ("http://example.com", Some("any")),
            ("https://example.org", None),
            ("https://mirror.example.org:8443", None),
        ] {
            let found = proxy(&Url::parse(url).unwrap(), variable);
            assert_eq!(found.as_deref(), expected, "{url}");
        }
    }
}
