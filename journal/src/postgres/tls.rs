//! The client's side of TLS, set up from libpq's `ssl*` parameters and files.

use super::Address;
use super::trust::Trust;
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, InconsistentKeys, SupportedProtocolVersion};
use std::os::unix::fs::MetadataExt;
use std::{path::Path, sync::Arc};
use tokio_postgres_rustls::MakeRustlsConnect;

type Certificates = Vec<CertificateDer<'static>>;

fn certificates(path: &Path) -> Result<Certificates, String> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Certificates, _>>);
    match found.map_err(|cause| format!("{}: {cause}", path.display()))? {
        none if none.is_empty() => Err(format!("{} holds no certificate in PEM form", path.display())),
        found => Ok(found),
    }
}

/// What the server's certificate is checked against, if it is checked.
fn roots(address: &Address) -> Result<Option<Certificates>, String> {
    let mode = address.ssl_mode();
    let roots = match address.file("sslrootcert", ".postgresql/root.crt") {
        _ if ["disable", "allow", "prefer"].contains(&mode) => return Ok(None),
        _ if address.uses_system_roots() => rustls_native_certs::load_native_certs().certs,
        Some(path) => certificates(&path)?,
        None if mode == "require" => return Ok(None),
        None => return Err(format!("sslmode={mode} needs `sslrootcert`: the CA's file, or `system`")),
    };
    match address.file("sslcrl", ".postgresql/root.crl") {
        Some(list) => {
            Err(format!("{} is a certificate revocation list, which daicho does not support", list.display()))
        }
        None => Ok(Some(roots)),
    }
}

fn client_certificate(address: &Address, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, String> {
    let is_wanted = address.ssl_mode() != "disable" && address.get("sslcertmode") != Some("disable");
    let Some(chain) = address.file("sslcert", ".postgresql/postgresql.crt").filter(|_| is_wanted) else {
        return Ok(None);
    };
    let path = address.file("sslkey", ".postgresql/postgresql.key").ok_or("`sslcert` needs `sslkey`")?;
    // As in libpq, a key that root owns may be read by its group.
    if path.metadata().is_ok_and(|key| key.mode() & if key.uid() == 0 { 0o037 } else { 0o077 } != 0) {
        return Err(format!("{} is refused until only its owner can read it", path.display()));
    }
    let key = PrivateKeyDer::from_pem_file(&path).map_err(|_| format!("{} holds no plain key", path.display()))?;
    let key = provider.key_provider.load_private_key(key).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let certified = CertifiedKey::new(certificates(&chain)?, key);
    // Any other error means that rustls cannot read the certificate, as with version 1. The server can.
    if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(format!("{} is not the key of {}", path.display(), chain.display()));
    }
    Ok(Some(certified))
}

fn versions(address: &Address) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    match (address.get("ssl_min_protocol_version"), address.get("ssl_max_protocol_version")) {
        (Some("TLSv1.3"), Some("TLSv1.2")) => {
            Err("`ssl_min_protocol_version` is above `ssl_max_protocol_version`".into())
        }
        (Some("TLSv1.3"), _) => Ok(vec![&TLS13]),
        (_, Some("TLSv1.2")) => Ok(vec![&TLS12]),
        _ => Ok(vec![&TLS13, &TLS12]),
    }
}

pub(super) fn connector(address: &Address) -> Result<MakeRustlsConnect, String> {
    // The other provider adds post-quantum key exchange, and a C library that every command would have to start.
    #[allow(deprecated)]
    let provider = crypto::ring::default_provider();
    let (checks_name, algorithms) = (address.ssl_mode() == "verify-full", provider.signature_verification_algorithms);
    let (trust, own) =
        (Trust { roots: roots(address)?, checks_name, algorithms }, client_certificate(address, &provider)?);
    let builder = ClientConfig::builder_with_provider(provider.into()).with_protocol_versions(&versions(address)?);
    let builder =
        builder.map_err(|cause| cause.to_string())?.dangerous().with_custom_certificate_verifier(Arc::new(trust));
    let mut config = match own {
        None => builder.with_no_client_auth(),
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
    };
    config.enable_sni = address.get("sslsni") != Some("0");
    Ok(MakeRustlsConnect::new(config))
}
