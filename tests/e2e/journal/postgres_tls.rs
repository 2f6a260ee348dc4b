//! Certificates and `sslmode`, with `psql` as the reference.

use super::postgres::with;
use crate::support::cluster::Cluster;
use crate::support::harness::{Ran, Scratch};
use std::fs;

/// `request NAME COMMON_NAME` makes a key and a request; `sign NAME ISSUER` makes a certificate of version 1 from it.
/// `dated NAME FROM TO` makes a self-signed authority.
const FUNCTIONS: &str = r#"
request() { openssl req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj "/CN=$2" -keyout $1.key -out $1.csr; }
root() { openssl req -x509 -nodes -subj "/CN=$2" -keyout $1.key -out $1.crt; }
sign() { name=$1 by=$2; shift 2; openssl x509 -req -in $name.csr -CA $by.crt -CAkey $by.key -CAcreateserial -out $name.crt "$@"; }
dated() {
    : >index; echo 01 >serial
    printf '[ca]\ndefault_ca=c\n[c]\ndatabase=index\nserial=serial\nnew_certs_dir=.\ndefault_md=sha256\npolicy=p\n' >ca.cnf
    printf 'x509_extensions=e\n[p]\ncommonName=supplied\n[e]\nbasicConstraints=CA:TRUE\n' >>ca.cnf
    openssl ca -batch -config ca.cnf -selfsign -keyfile $1.key -in $1.csr -startdate $2 -enddate $3 -notext -out $1.crt
}
"#;
const ONLY_TLS: &str = "hostssl all all 127.0.0.1/32 trust";

struct Server {
    cluster: Cluster,
    team: Scratch,
}

impl Server {
    /// `script` makes `server.crt` and `server.key`. `access` is `pg_hba.conf`.
    fn new(script: &str, settings: &str, access: &str) -> Server {
        let tls = "fsync = off\nssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'";
        let mut cluster = Cluster::stopped(&format!("{tls}\n{settings}"));
        Ran::from(cluster.command("sh").args(["-ec", &format!("{FUNCTIONS}{script}")]).output().unwrap()).ok();
        fs::write(cluster.folder.path().join("data/pg_hba.conf"), access).unwrap();
        cluster.start();
        let team = Scratch::on(&cluster.url(""));
        team.run("init").ok();
        Server { cluster, team }
    }

    /// `~` stands for the folder of the certificates.
    fn url(&self, parameters: &str) -> String {
        format!("{}?{}", self.cluster.url(""), parameters.replace('~', self.cluster.folder.path().to_str().unwrap()))
    }

    fn connect(&self, parameters: &str) -> Ran {
        with(&self.team, &[("DAICHO_STORE", &self.url(parameters))], "log")
    }

    #[track_caller]
    fn connect_like_psql(&self, parameters: &str) -> Ran {
        let (ran, psql) = (self.connect(parameters), Ran::from(self.cluster.psql(&self.url(parameters), "SELECT 1")));
        assert_eq!(ran.exit == 0, psql.exit == 0, "{parameters}: {ran:?} {psql:?}");
        ran
    }
}

#[test]
fn a_certificate_outside_its_dates_is_refused_even_as_its_own_root() {
    for (dates, cause) in [
        ("20200101000000Z 20200201000000Z", "expired at 2020-02-01"),
        ("20900101000000Z 20900201000000Z", "not valid before 2090-01-01"),
    ] {
        let server = Server::new(&format!("request server 127.0.0.1; dated server {dates}"), "", ONLY_TLS);
        server.connect_like_psql("sslmode=require").ok();
        for mode in ["require", "verify-ca", "verify-full"] {
            server.connect_like_psql(&format!("sslmode={mode}&sslrootcert=~/server.crt")).exits(1).says(cause);
        }
    }
}

#[test]
fn an_expired_root_vouches_for_nothing() {
    let script = "request ca ca; dated ca 20200101000000Z 20200201000000Z; request server db
        echo subjectAltName=IP:127.0.0.1 >names; sign server ca -extfile names";
    let server = Server::new(script, "", ONLY_TLS);
    server.connect_like_psql("sslmode=verify-full&sslrootcert=~/ca.crt").exits(1).says("CN=ca expired");
}

#[test]
fn certificates_of_version_1_work_for_the_server_and_the_client() {
    let script =
        "root ca ca; root namesake ca; request server localhost; sign server ca; request client owner; sign client ca
        cp client.key open.key; chmod 644 open.key";
    let access = format!("hostssl template1 all 127.0.0.1/32 trust clientcert=verify-full\n{ONLY_TLS}");
    let server = Server::new(script, "ssl_ca_file = '../ca.crt'", &access);
    for version in ["TLSv1.2", "TLSv1.3"] {
        let connect = |host: &str, root: &str| {
            let name = format!("host={host}&hostaddr=127.0.0.1&ssl_max_protocol_version={version}");
            server.connect_like_psql(&format!("sslmode=verify-full&sslrootcert=~/{root}.crt&{name}"))
        };
        connect("localhost", "ca").ok();
        connect("db.invalid", "ca").exits(1).says("not valid for name");
        connect("localhost", "namesake").exits(1).says("must hold the one that signed it");
    }
    let init = |key: &str| Scratch::on(&server.url(&format!("dbname=template1&sslmode=require{key}"))).run("init");
    init("").exits(1).says("client certificate");
    init("&sslcert=~/client.crt&sslkey=~/open.key").exits(1).says("only its owner");
    init("&sslcert=~/client.crt&sslkey=~/client.key&sslcertmode=disable").exits(1).says("client certificate");
    init("&sslcert=~/client.crt&sslkey=~/client.key").ok();
}

#[test]
fn the_common_name_counts_only_without_an_alternative_name() {
    let named =
        |host: &str, root: &str| format!("sslmode=verify-full&sslrootcert=~/{root}.crt&host={host}&hostaddr=127.0.0.1");
    let server = Server::new("root server localhost", "", ONLY_TLS);
    server.connect_like_psql(&named("localhost", "server")).ok();
    server.connect_like_psql(&named("db.invalid", "server")).exits(1).says("not valid for name");
    let script = "root ca ca; request server localhost; echo subjectAltName=DNS:db.invalid >names; sign server ca -extfile names";
    let server = Server::new(script, "", ONLY_TLS);
    server.connect_like_psql(&named("db.invalid", "ca")).ok();
    server.connect_like_psql(&named("localhost", "ca")).exits(1).says("not valid for name");
}

#[test]
fn allow_and_prefer_try_the_kind_of_connection_that_the_server_admits() {
    for (kind, refused) in [("hostnossl", "require"), ("hostssl", "disable")] {
        let server = Server::new("root server localhost", "", &format!("{kind} postgres all 127.0.0.1/32 trust"));
        server.connect_like_psql("sslmode=allow").ok();
        server.connect_like_psql("sslmode=prefer").ok();
        server.connect_like_psql(&format!("sslmode={refused}")).exits(1).says("pg_hba.conf");
        server.connect_like_psql("dbname=template1").exits(1).says("SSL encryption").says("no encryption");
    }
}

#[test]
fn no_setting_that_asks_for_tls_ends_in_plain_text() {
    let access = "host all all 127.0.0.1/32 trust";
    let server = Server::new("root server localhost", "ssl_max_protocol_version = 'TLSv1.2'", access);
    server.connect("ssl_min_protocol_version=TLSv1.3").exits(1).says("sslmode=disable does without TLS");
    server.connect("sslrootcert=system").exits(1).says("certificate");
    for mode in ["disable", "allow", "prefer"] {
        server.connect(&format!("sslrootcert=system&sslmode={mode}")).exits(2).says("must be verify-full");
    }
    server.team.write(".postgresql/root.crl", "");
    server.connect("sslmode=verify-ca&sslrootcert=~/server.crt").exits(1).says("revocation list");
}
