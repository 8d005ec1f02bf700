//! The default transport.

use std::net::IpAddr;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use rustls::crypto::{CryptoProvider, ring};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::BoxError;
use crate::transport::{Request, Response, Transport};

pub(crate) struct Client(pub reqwest::Client);

impl Client {
    /// A client for requests to the host of `base`.
    pub fn new(base: &http::Uri) -> Result<Self, BoxError> {
        let host = base.host().ok_or("there is no `base_url`")?;
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls(base)?)
            // A redirect would take the key's header along to another host.
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("toolturn/", env!("CARGO_PKG_VERSION")));
        if is_loopback(host) {
            builder = builder.no_proxy();
        }
        Ok(Self(builder.build()?))
    }
}

fn tls(base: &http::Uri) -> Result<ClientConfig, rustls::Error> {
    let installed = CryptoProvider::get_default().cloned();
    #[allow(deprecated, reason = "a host that needs post-quantum keys installs its own provider")]
    let provider = installed.unwrap_or_else(|| Arc::new(ring::default_provider()));
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    // The system's certificates are slow to load, and may be missing where only plain HTTP is used.
    let builder = match base.scheme_str() {
        Some("http") => builder.with_root_certificates(RootCertStore::empty()),
        _ => builder.with_platform_verifier()?,
    };
    Ok(builder.with_no_client_auth())
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

impl Transport for Client {
    async fn send(&self, request: Request) -> Result<Response, BoxError> {
        let request = request.try_into().map_err(without_url)?;
        let mut response = self.0.execute(request).await.map_err(without_url)?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let body = stream::try_unfold(response, |mut response| async {
            Ok(response.chunk().await.map_err(without_url)?.map(|chunk| (chunk, response)))
        });
        let mut response = Response::new(body.boxed());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

/// A gateway's URL can hold a secret of its own.
fn without_url(error: reqwest::Error) -> BoxError {
    error.without_url().into()
}
