//! Every connection parameter of libpq, with its variable and the values that daicho can honour.
//! Any other value is refused, so that no setting is dropped in silence.

use Values::{Any, Number, OneOf, Unsupported};

enum Values {
    Any,
    Number,
    OneOf(&'static [&'static str]),
    /// What daicho lacks, and the values that do not ask for it.
    Unsupported(&'static str, &'static [&'static str]),
}

pub(super) struct Parameter {
    pub key: &'static str,
    /// Gives the value when the URL does not.
    pub variable: Option<&'static str>,
    values: Values,
}

const fn with_variable(key: &'static str, variable: &'static str, values: Values) -> Parameter {
    Parameter { key, variable: Some(variable), values }
}

const fn url_only(key: &'static str, values: Values) -> Parameter {
    Parameter { key, variable: None, values }
}

const SWITCH: Values = OneOf(&["0", "1"]);
const SSL_MODES: Values = OneOf(&["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]);
const TLS_VERSIONS: Values = OneOf(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]);
const SESSIONS: Values = OneOf(&["any", "read-write", "read-only", "primary", "standby", "prefer-standby"]);
const REVOCATION: Values = Unsupported("certificate revocation lists", &[]);
const OAUTH: Values = Unsupported("OAuth", &[]);
const SCRAM_KEYS: Values = Unsupported("SCRAM keys in place of a password", &[]);

pub(super) const ALL: &[Parameter] = &[
    url_only("team", Any),
    with_variable("host", "PGHOST", Any),
    with_variable("hostaddr", "PGHOSTADDR", Any),
    with_variable("port", "PGPORT", Any),
    with_variable("dbname", "PGDATABASE", Any),
    with_variable("user", "PGUSER", Any),
    with_variable("password", "PGPASSWORD", Any),
    with_variable("passfile", "PGPASSFILE", Any),
    with_variable("options", "PGOPTIONS", Any),
    with_variable("application_name", "PGAPPNAME", Any),
    url_only("fallback_application_name", Any),
    with_variable("connect_timeout", "PGCONNECT_TIMEOUT", Number),
    url_only("keepalives", Number),
    url_only("keepalives_idle", Number),
    url_only("keepalives_interval", Number),
    url_only("keepalives_count", Number),
    url_only("tcp_user_timeout", Number),
    with_variable("target_session_attrs", "PGTARGETSESSIONATTRS", SESSIONS),
    with_variable("load_balance_hosts", "PGLOADBALANCEHOSTS", OneOf(&["disable", "random"])),
    with_variable("channel_binding", "PGCHANNELBINDING", OneOf(&["disable", "prefer", "require"])),
    with_variable("sslmode", "PGSSLMODE", SSL_MODES),
    with_variable("sslrootcert", "PGSSLROOTCERT", Any),
    with_variable("sslcert", "PGSSLCERT", Any),
    with_variable("sslkey", "PGSSLKEY", Any),
    with_variable("sslsni", "PGSSLSNI", SWITCH),
    with_variable("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", TLS_VERSIONS),
    with_variable("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", OneOf(&["TLSv1.2", "TLSv1.3"])),
    // These change nothing: texts travel as UTF-8, in protocol 3.0, with neither compression nor GSSAPI.
    url_only("client_encoding", Any),
    url_only("max_protocol_version", Any),
    url_only("sslcompression", Any),
    url_only("krbsrvname", Any),
    url_only("gsslib", Any),
    url_only("gssdelegation", Any),
    with_variable("gssencmode", "PGGSSENCMODE", Unsupported("GSSAPI encryption", &["disable", "prefer"])),
    with_variable(
        "sslcertmode",
        "PGSSLCERTMODE",
        Unsupported("insisting on a client certificate", &["disable", "allow"]),
    ),
    with_variable("sslnegotiation", "PGSSLNEGOTIATION", Unsupported("direct TLS negotiation", &["postgres"])),
    with_variable("min_protocol_version", "PGMINPROTOCOLVERSION", Unsupported("a protocol after 3.0", &["3.0"])),
    with_variable("service", "PGSERVICE", Unsupported("service files", &[])),
    with_variable("require_auth", "PGREQUIREAUTH", Unsupported("limiting the authentication methods", &[])),
    with_variable("requirepeer", "PGREQUIREPEER", Unsupported("checking the server's Unix user", &[])),
    with_variable("sslcrl", "PGSSLCRL", REVOCATION),
    with_variable("sslcrldir", "PGSSLCRLDIR", REVOCATION),
    url_only("sslpassword", Unsupported("encrypted keys", &[])),
    url_only("sslkeylogfile", Unsupported("logging TLS keys", &[])),
    url_only("replication", Unsupported("replication connections", &["0", "false", "no", "off"])),
    url_only("scram_client_key", SCRAM_KEYS),
    url_only("scram_server_key", SCRAM_KEYS),
    url_only("oauth_issuer", OAUTH),
    url_only("oauth_client_id", OAUTH),
    url_only("oauth_client_secret", OAUTH),
    url_only("oauth_scope", OAUTH),
];

/// Rewrites the older ways to ask for TLS as `sslmode`.
pub(super) fn current_form<'a>(key: &'a str, value: &'a str) -> (&'a str, &'a str) {
    match key {
        "requiressl" if value.starts_with('1') => ("sslmode", "require"),
        "requiressl" => ("sslmode", "prefer"),
        "ssl" if value == "true" => ("sslmode", "require"),
        _ => (key, value),
    }
}

impl Parameter {
    /// Why `value` is refused, in words that follow the name of its source and do not quote it.
    pub fn objection(&self, value: &str) -> Option<String> {
        match self.values {
            Number if value.parse::<u32>().is_err() => Some("must be a whole number".into()),
            OneOf(known) if !known.contains(&value) => Some(format!("must be one of {}", known.join(", "))),
            Unsupported(feature, harmless) if !harmless.contains(&value) => {
                let choices =
                    if harmless.is_empty() { String::new() } else { format!(", or use {}", harmless.join(" or ")) };
                Some(format!("asks for {feature}, which daicho does not support; remove it{choices}"))
            }
            _ => None,
        }
    }
}
