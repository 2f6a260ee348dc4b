//! Servers that are set up in other ways: encodings, few connections, a pooler, a given schema, and libpq's variables.

use super::postgres::{PASSWORD, with};
use crate::support::cluster::{Cluster, PROGRAMS};
use crate::support::harness::{Ran, Scratch, wait_until};
use std::fs;
use std::net::TcpListener;
use std::process::{Child, Stdio};

/// EUC_JP gives the first character back as another, and LATIN1 has no place for the rest.
const TEXT: &str = "¦日本語";

fn database(cluster: &Cluster, encoding: &str) -> String {
    cluster.sql(&format!("CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0"));
    format!("{}?dbname={encoding}", cluster.url(""))
}

#[test]
fn nothing_is_written_to_a_database_that_would_convert_texts() {
    let cluster = Cluster::new("fsync = off");
    for encoding in ["euc_jp", "latin1"] {
        let team = Scratch::on(&database(&cluster, encoding));
        team.run("init").exits(1).says(&format!("encoding is {}", encoding.to_uppercase())).says("UTF8");
        assert!(!team.path(".daicho").exists());
    }
    let team = Scratch::on(&database(&cluster, "sql_ascii"));
    team.run("init").ok();
    with(&team, &[("PGCLIENTENCODING", "LATIN1")], &format!("send --as lead worker1 {TEXT}")).ok();
    team.run("verify").ok();

    // A journal that is in such a database already can still be moved out.
    let (first, converted) = (Scratch::on(&cluster.url("")), format!("{}?dbname=euc_jp", cluster.url("")));
    first.run("init").ok();
    let copy =
        ["-ec", r#""$0/pg_dump" "$1" | "$0/psql" -Xq "$2""#, PROGRAMS.to_str().unwrap(), &cluster.url(""), &converted];
    Ran::from(cluster.command("sh").args(copy).output().unwrap()).ok();
    let run = |line| with(&first, &[("DAICHO_STORE", &converted)], line);
    run("send --as lead worker1 more").exits(1).says("encoding is EUC_JP");
    run("doctor").exits(1).says("encoding is EUC_JP");
    assert_eq!(run("export").ok().out, first.run("export").ok().out);
}

#[test]
fn a_command_waits_for_a_free_connection() {
    let cluster = Cluster::new("fsync = off");
    cluster.sql(&format!("CREATE ROLE few LOGIN PASSWORD '{PASSWORD}'; GRANT CREATE ON DATABASE postgres TO few"));
    let team = Scratch::on(&cluster.url("").replace("owner", &format!("few:{PASSWORD}")));
    team.run("init").ok();
    cluster.sql("ALTER ROLE few CONNECTION LIMIT 0");
    std::thread::scope(|scope| {
        let send = scope.spawn(|| team.by("lead", "send worker1 hello"));
        let log = || fs::read_to_string(cluster.folder.path().join("log")).unwrap();
        wait_until("it has been turned away", || log().contains("too many connections"));
        cluster.sql("ALTER ROLE few CONNECTION LIMIT 1");
        send.join().unwrap().ok();
    });
    assert_eq!(cluster.sql("SELECT count(*) FROM daicho.events WHERE kind = 'message.sent'"), "1");
}

#[test]
fn a_schema_made_beforehand_needs_no_right_on_the_database() {
    let cluster = Cluster::new("fsync = off");
    cluster.sql(&format!(
        "CREATE ROLE tenant LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA daicho_shop AUTHORIZATION tenant"
    ));
    let team = |name| Scratch::on(&cluster.url(name).replace("owner", &format!("tenant:{PASSWORD}")));
    team("other").run("init").exits(1).says("permission denied for database");
    let shop = team("shop");
    shop.run("init").ok();
    shop.by("lead", "send worker1 hello").ok();
    shop.assert_sound();
}

#[test]
fn libpq_settings_are_honoured_or_refused_by_name() {
    let cluster = Cluster::new("fsync = off");
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    for (variable, value, exit, cause) in [
        ("PGREQUIRESSL", "1", 1, "does not support TLS"),
        ("PGREQUIRESSL", "0", 0, ""),
        ("PGSERVICE", "teams", 2, "PGSERVICE asks for service files"),
        ("PGGSSENCMODE", "require", 2, "PGGSSENCMODE asks for GSSAPI"),
        ("PGGSSENCMODE", "disable", 0, ""),
        ("PGTARGETSESSIONATTRS", "read-write", 0, ""),
        ("PGTARGETSESSIONATTRS", "primary", 0, ""),
        ("PGTARGETSESSIONATTRS", "prefer-standby", 0, ""),
        ("PGTARGETSESSIONATTRS", "read-only", 1, "the session is not read-only"),
        ("PGTARGETSESSIONATTRS", "standby", 1, "not a standby"),
        ("PGTARGETSESSIONATTRS", "other", 2, "PGTARGETSESSIONATTRS must be one of"),
        ("PGREQUIREAUTH", "scram-sha-256", 2, "PGREQUIREAUTH asks for"),
        ("PGREQUIREPEER", "postgres", 2, "PGREQUIREPEER asks for"),
        ("PGSSLCRL", "list.crl", 2, "PGSSLCRL asks for certificate revocation"),
        ("PGSSLNEGOTIATION", "direct", 2, "PGSSLNEGOTIATION asks for"),
    ] {
        with(&team, &[(variable, value)], "log").exits(exit).says(cause);
    }
    let log = |parameters: &str| with(&team, &[("DAICHO_STORE", &format!("{}?{parameters}", cluster.url("")))], "log");
    log("keepalives_idle=30&keepalives_count=3&tcp_user_timeout=9000&client_encoding=LATIN1&gssencmode=prefer").ok();
    log("options=-c%20default_transaction_read_only%3Don&target_session_attrs=read-write")
        .exits(1)
        .says("is read-only");
    log("service=teams").exits(2).says("`service` asks for service files");
    with(&team, &[("PGREQUIRESSL", "1"), ("PGSSLMODE", "disable")], "log").ok();
}

struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn pgbouncer_in_transaction_mode_serves_several_writers() {
    let cluster = Cluster::new("fsync = off");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "[databases]\npostgres = host=127.0.0.1 port={} user=owner\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n\
         server_round_robin = 1\n",
        cluster.port
    );
    fs::write(cluster.folder.path().join("pooler.ini"), settings).unwrap();
    let mut command = cluster.command("pgbouncer");
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    let _pooler = Pooler(command.arg("pooler.ini").stderr(Stdio::null()).spawn().unwrap());
    let url = format!("postgres://owner@127.0.0.1:{port}/postgres");
    wait_until("the pooler listens", || cluster.psql(&url, "SELECT 1").status.success());

    let team = Scratch::on(&url);
    team.run("init").ok();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..8).for_each(|_| drop(team.by("lead", "send worker1 hello").ok())));
        }
    });
    team.run("rebuild").ok();
    team.run("rebuild").ok();
    team.assert_sound();
    assert_eq!(cluster.sql("SELECT count(*) FROM daicho.events WHERE kind = 'message.sent'"), "32");
    for _ in 0..2 {
        assert_eq!(Ran::from(cluster.psql(&url, "SELECT count(*) FROM pg_prepared_statements")).ok().out, "0\n");
    }
}
