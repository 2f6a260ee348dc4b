//! Whether a server's certificate is accepted, by libpq's rules.

use super::certificate::Certificate;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub(super) struct Trust {
    /// Without any, the connection is encrypted but the server is not identified.
    pub roots: Option<Vec<CertificateDer<'static>>>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

fn version_1(certificate: &CertificateDer<'_>) -> Option<Certificate> {
    Certificate::parse(certificate).filter(Certificate::is_version_1)
}

fn date_problem(certificate: &CertificateDer<'_>, now: UnixTime) -> Option<String> {
    Certificate::parse(certificate)?.date_problem(now)
}

fn check_name<'a>(
    own: &CertificateDer<'_>,
    name: &ServerName<'_>,
    mut issuers: impl Iterator<Item = &'a CertificateDer<'a>>,
) -> Result<(), Error> {
    let by_alternative_name = match version_1(own) {
        Some(_) => Err(Error::General(format!("the certificate is not valid for name {:?}", name.to_str()))),
        None => verify_server_name(&ParsedCertificate::try_from(own)?, name),
    };
    // An issuer's name constraints are checked against alternative names only, so under any, no other name counts.
    by_alternative_name.or_else(|error| {
        let is_named = Certificate::parse(own).is_some_and(|own| own.has_legacy_name(&name.to_str()))
            && issuers.all(|issuer| Certificate::parse(issuer).is_some_and(|issuer| !issuer.constrains_names()));
        if is_named { Ok(()) } else { Err(error) }
    })
}

impl Trust {
    fn check_chain(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        roots: &[&CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        // A self-signed certificate can be given as its own root.
        if roots.contains(&own) {
            return Certificate::parse(own).map(drop).ok_or(CertificateError::BadEncoding.into());
        }
        if let Some(own) = version_1(own) {
            let mut issuers = roots.iter().filter_map(|root| Certificate::parse(root));
            if issuers.any(|root| !root.constrains_names() && root.has_issued(&own, self.algorithms.all)) {
                return Ok(());
            }
            let cause =
                "the server's certificate is of X.509 version 1, so `sslrootcert` must hold the one that signed it";
            return Err(Error::General(cause.into()));
        }
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(roots.iter().map(|root| CertificateDer::from(root.as_ref())));
        let own = ParsedCertificate::try_from(own)?;
        verify_server_cert_signed_by_trust_anchor(&own, &anchors, intermediates, now, self.algorithms.all)
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        if let Some(problem) = date_problem(own, now) {
            return Err(Error::General(problem));
        }
        let (current, outdated): (Vec<_>, Vec<_>) = roots.iter().partition(|root| date_problem(root, now).is_none());
        self.check_chain(own, intermediates, &current, now).map_err(|error| {
            let issuer = outdated.into_iter().find(|root| self.check_chain(own, intermediates, &[root], now).is_ok());
            issuer.and_then(|root| date_problem(root, now)).map_or(error, Error::General)
        })?;
        if self.checks_name {
            check_name(own, name, intermediates.iter().chain(roots))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(own) = version_1(certificate) else {
            return crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms);
        };
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        let is_signed = algorithms.any(|algorithm| own.has_signed(message, signed.signature(), *algorithm));
        is_signed.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(own) = version_1(certificate) else {
            return crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms);
        };
        let key = own.public_key().map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
