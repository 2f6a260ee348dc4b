//! What libpq reads in a certificate and rustls does not: X.509 version 1, a root's dates, and the common name.

use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime};
use std::net::IpAddr;
use webpki::RawPublicKeyEntity;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode, asn1::AnyRef};
use x509_cert::ext::pkix::{NameConstraints, SubjectAltName, name::GeneralName};
use x509_cert::{Version, der};

pub(super) struct Certificate(x509_cert::Certificate);

/// A `*` stands for one whole label, the first.
fn matches(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => domain.eq_ignore_ascii_case(rest),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

impl Certificate {
    pub fn parse(bytes: &CertificateDer<'_>) -> Option<Certificate> {
        x509_cert::Certificate::from_der(bytes).ok().map(Certificate)
    }

    pub fn is_version_1(&self) -> bool {
        self.0.tbs_certificate.version == Version::V1
    }

    /// Why it is not valid at `now`.
    pub fn date_problem(&self, now: UnixTime) -> Option<String> {
        // The whole subject would link in a table of names, which every command would have to relocate.
        let subject =
            self.common_name().map_or("without a common name".into(), |name| format!("CN={}", name.escape_debug()));
        let validity = self.0.tbs_certificate.validity;
        if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            return Some(format!("the certificate {subject} expired at {}", validity.not_after));
        }
        (now.as_secs() < validity.not_before.to_unix_duration().as_secs())
            .then(|| format!("the certificate {subject} is not valid before {}", validity.not_before))
    }

    pub fn constrains_names(&self) -> bool {
        !matches!(self.0.tbs_certificate.get::<NameConstraints>(), Ok(None))
    }

    pub fn public_key(&self) -> der::Result<SubjectPublicKeyInfoDer<'static>> {
        self.0.tbs_certificate.subject_public_key_info.to_der().map(Into::into)
    }

    /// Whether its key made `signature`.
    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithm: &dyn SignatureVerificationAlgorithm) -> bool {
        self.public_key().is_ok_and(|key| {
            RawPublicKeyEntity::try_from(&key)
                .and_then(|key| key.verify_signature(algorithm, message, signature))
                .is_ok()
        })
    }

    pub fn has_issued(&self, other: &Certificate, algorithms: &[&dyn SignatureVerificationAlgorithm]) -> bool {
        let signed = &other.0.tbs_certificate;
        let (Ok(message), Ok(used)) = (signed.to_der(), signed.signature.to_der()) else { return false };
        let Ok(used) = AnyRef::from_der(&used) else { return false };
        signed.issuer == self.0.tbs_certificate.subject
            && algorithms.iter().any(|algorithm| {
                algorithm.signature_alg_id().as_ref() == used.value()
                    && self.has_signed(&message, other.0.signature.raw_bytes(), *algorithm)
            })
    }

    /// Whether `host` is its common name, which counts only if it has no alternative name of the host's kind.
    /// An address may also be written as a DNS name.
    pub fn has_legacy_name(&self, host: &str) -> bool {
        let Ok(extension) = self.0.tbs_certificate.get::<SubjectAltName>() else { return false };
        let names = extension.map(|(_, names)| names.0).unwrap_or_default();
        let is_address = host.parse::<IpAddr>().is_ok();
        if is_address && names.iter().any(|name| matches!(name, GeneralName::DnsName(name) if name.as_str() == host)) {
            return true;
        }
        let is_of_same_kind = |name: &GeneralName| match name {
            GeneralName::IpAddress(_) => is_address,
            GeneralName::DnsName(_) => !is_address,
            _ => false,
        };
        !names.iter().any(is_of_same_kind) && self.common_name().is_some_and(|common| matches(common, host))
    }

    fn common_name(&self) -> Option<&str> {
        let mut attributes = self.0.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
        str::from_utf8(attributes.find(|attribute| attribute.oid == COMMON_NAME)?.value.value()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_one_label() {
        let hosts = ["db.Example.org", "a.db.example.org", "example.org", "db.example.org.net"];
        assert_eq!(hosts.map(|host| matches("*.example.org", host)), [true, false, false, false]);
    }
}
