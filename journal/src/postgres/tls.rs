//! TLS, with the meaning that libpq gives to `sslmode`.

use super::Address;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use std::{path::Path, sync::Arc};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

type Certificates = Vec<CertificateDer<'static>>;

#[derive(Debug)]
struct Trust {
    /// Without any, the connection is encrypted but the server is not identified.
    roots: Option<Certificates>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(own)?;
            // A self-signed certificate that is given as the root is trusted as it is.
            if !roots.contains(own) {
                let mut anchors = RootCertStore::empty();
                anchors.add_parsable_certificates(roots.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(&parsed, &anchors, intermediates, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn certificates(path: &Path) -> Result<Certificates, String> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Certificates, _>>);
    match found.map_err(|cause| format!("{}: {cause}", path.display()))? {
        none if none.is_empty() => Err(format!("{} holds no certificate in PEM form", path.display())),
        found => Ok(found),
    }
}

/// How to ask the server for TLS, and the means to speak it.
pub(super) fn of(address: &Address) -> Result<(SslMode, MakeRustlsConnect), String> {
    let uses_system = address.get("sslrootcert") == Some("system");
    let asked = address.get("sslmode").unwrap_or(if uses_system { "verify-full" } else { "prefer" });
    let mode = match asked {
        _ if address.host().starts_with('/') => SslMode::Disable,
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        _ => SslMode::Require,
    };
    let roots = match address.file("sslrootcert", ".postgresql/root.crt") {
        _ if mode != SslMode::Require => None,
        _ if uses_system => Some(rustls_native_certs::load_native_certs().certs),
        Some(path) => Some(certificates(&path)?),
        None if asked == "require" => None,
        None => return Err(format!("sslmode={asked} needs `sslrootcert`: the CA's file, or `system`")),
    };
    // The other provider adds post-quantum key exchange, and a C library that every command would have to start.
    #[allow(deprecated)]
    let provider = crypto::ring::default_provider();
    let checks_name = asked == "verify-full" || uses_system;
    let trust = Trust { roots, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let builder =
        builder.map_err(|cause| cause.to_string())?.dangerous().with_custom_certificate_verifier(Arc::new(trust));
    let config = match address.file("sslcert", ".postgresql/postgresql.crt").filter(|_| mode != SslMode::Disable) {
        None => builder.with_no_client_auth(),
        Some(path) => {
            let key = address.file("sslkey", ".postgresql/postgresql.key").ok_or("`sslcert` needs `sslkey`")?;
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|_| format!("{} holds no plain key", key.display()))?;
            builder.with_client_auth_cert(certificates(&path)?, key).map_err(|cause| cause.to_string())?
        }
    };
    Ok((mode, MakeRustlsConnect::new(config)))
}
