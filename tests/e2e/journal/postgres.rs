//! Getting to a PostgreSQL server: addresses, roles, passwords, TLS, and moving a journal there and back.

use crate::support::cluster::Cluster;
use crate::support::harness::{Ran, Scratch, holders, tree};
use std::fs;
use std::os::unix::fs::PermissionsExt;

pub const PASSWORD: &str = "hunter2-x9";

/// Makes the role `daicho_agent` with the statements that the manual gives.
pub fn add_agent_role(cluster: &Cluster) {
    let manual = include_str!("../../../docs/scaling.md");
    let grants = manual.split("```sql").nth(1).unwrap().split("```").next().unwrap();
    cluster.sql(&grants.replace("'…'", &format!("'{PASSWORD}'")));
}

pub fn with(team: &Scratch, variables: &[(&str, &str)], line: &str) -> Ran {
    team.command(line).envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn a_journal_moves_there_and_back_with_the_same_head() {
    let (cluster, local) = (Cluster::new(""), Scratch::approved());
    local.by("lead", "task create 日本語 --to worker1").ok();
    let export = local.run("export").ok().out;
    let shared = Scratch::on(&cluster.url("shop"));
    shared.pipe("restore -", export.replace("Build it", "Break it").as_bytes()).exits(1);
    shared.pipe("restore -", export.as_bytes()).ok();
    assert_eq!(shared.json("verify"), local.json("verify"));
    assert_eq!(tree(&shared.path("queue")), tree(&local.path("queue")));
    assert_eq!(shared.json("status")["config_differs"], false);
    Scratch::on(&cluster.url("shop")).pipe("restore -", export.as_bytes()).exits(2).says("already holds a journal");

    shared.by("worker1", "task report T1 done").ok();
    let back = Scratch::empty();
    back.pipe("restore -", shared.run("export").out.as_bytes()).ok();
    assert_eq!(back.json("verify"), shared.json("verify"));
    assert!(back.path(".daicho/journal.db").exists() && !shared.path(".daicho/journal.db").exists());

    // In place, as the error says to.
    local.write("daicho.yaml", format!("{}store: {}\n", local.read("daicho.yaml"), cluster.url("moved")));
    let refusal = local.run("status --json").exits(2).json();
    let steps = refusal["error"]["hint"].as_str().unwrap().split_once(": ").unwrap().1;
    Ran::from(local.program("sh").args(["-c", steps]).output().unwrap()).ok();
    assert_eq!(local.run("export").ok().out, export);
    assert_ne!(
        cluster.sql("SELECT count(*) FROM daicho_moved.events"),
        cluster.sql("SELECT count(*) FROM daicho_shop.events")
    );
}

#[test]
fn a_workspace_keeps_to_the_journal_that_it_has_joined() {
    let (mut cluster, team) = (Cluster::new(""), Scratch::empty());
    let port = cluster.port.to_string();
    let variables = [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "owner"), ("PGDATABASE", "postgres")];
    with(&team, &[&variables[..], &[("DAICHO_STORE", "postgres://")]].concat(), "init").ok();
    // A pane has none of the variables.
    team.by("lead", "send worker1 hello").ok();
    assert_eq!(cluster.sql("SELECT count(*) FROM daicho.events"), "3");
    Scratch::on(&cluster.url("other")).run("init").ok();
    with(&team, &[("DAICHO_STORE", &cluster.url("other"))], "log").exits(1).says("another journal");
    with(&team, &[("DAICHO_STORE", &cluster.url("typo"))], "log").exits(1).says("no journal");
    with(&team, &[("DAICHO_STORE", "sqlite")], "log").exits(2).says("is in PostgreSQL");
    with(&team, &[("DAICHO_STORE", "mysql://x")], "log").exits(2).says("postgres://");

    cluster.kill();
    team.by("lead", "send worker1 lost --json").exits(1).says("unreachable").says(&format!("127.0.0.1:{port}"));
    let newcomer = Scratch::on(&cluster.url(""));
    newcomer.run("init").exits(1).says("cannot be reached");
    assert!(!team.path(".daicho/journal.db").exists() && !newcomer.path(".daicho").exists());
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let team = Scratch::on(&format!("postgres://me@{}/db?connect_timeout=1", silent.local_addr().unwrap()));
    team.run("init").exits(1).says("did not answer within 1 s");
}

#[test]
fn the_agents_role_appends_but_cannot_change_and_its_password_goes_nowhere() {
    let cluster = Cluster::new("");
    let owner = Scratch::on(&cluster.url(""));
    owner.run("init").ok();
    add_agent_role(&cluster);
    let url = cluster.url("").replace("owner", &format!("daicho_agent:{PASSWORD}"));
    let agent = Scratch::on(&url);
    agent.run("init").ok().says("joined");
    agent.by("lead", "send worker1 leaked-token").ok();
    agent.configure("rules: {review-rounds: 2}");
    agent.run("rebuild").ok();
    for sql in ["UPDATE daicho.events SET content = ''", "DELETE FROM daicho.events", "TRUNCATE daicho.events"] {
        Ran::from(cluster.psql(&url, &format!("SET daicho.redacting = on; {sql}"))).exits(1).says("permission denied");
        Ran::from(cluster.psql(&cluster.url(""), sql)).exits(1).says("append-only");
    }
    agent.run("redact --matching leaked-token --yes").exits(1).says("owns");
    owner.run("redact --matching leaked-token --yes").ok();
    cluster.sql("CHECKPOINT");
    assert_eq!(holders(&cluster.folder.path().join("data/base"), b"leaked-token"), [""; 0]);
    agent.run("sync").ok();
    assert!(agent.read("queue/inbox/worker1.yaml").contains("REDACTED"));
    agent.assert_sound();

    assert!(!agent.run("export").ok().says("review-rounds").out.contains(PASSWORD));
    assert_eq!(holders(&agent.root, PASSWORD.as_bytes()), [agent.path("daicho.yaml").display().to_string()]);
    for wrong in [
        url.replace("x9", "x8"),
        url.replace("/postgres", "/absent"),
        url.replace('@', "/@"),
        url.replace("127.0.0.1", "127.0.0.1:x"),
    ] {
        let ran = with(&agent, &[("DAICHO_STORE", &wrong)], "status");
        assert!(ran.exit != 0 && !format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn the_password_comes_from_the_usual_places() {
    let cluster = Cluster::new("");
    Scratch::on(&cluster.url("")).run("init").ok();
    add_agent_role(&cluster);
    let team = Scratch::on(&cluster.url("").replace("owner", "daicho_agent"));
    team.run("init").exits(1).says("password");
    with(&team, &[("PGPASSWORD", PASSWORD)], "init").ok();
    team.write(".pgpass", format!("*:1:*:*:wrong\r\n127.0.0.1:{}:*:daicho_agent:{PASSWORD}\r\n", cluster.port));
    team.run("status").exits(1).says("is ignored until");
    fs::set_permissions(team.path(".pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    team.run("status").ok();
}

#[test]
fn tls_is_required_and_checked_as_asked() {
    let mut cluster = Cluster::stopped("ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'");
    let script = "new='openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1'
        for name in ca stranger; do $new -subj /CN=$name -keyout $name.key -out $name.crt; done
        $new -subj /CN=db -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \\
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Ran::from(cluster.command("sh").args(["-ec", script]).output().unwrap()).ok();
    fs::write(cluster.folder.path().join("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n").unwrap();
    cluster.start();
    let team = Scratch::on(&cluster.url(""));
    team.run("init").ok();
    let attempt = |parameters: &str| {
        let url =
            format!("{}?{}", cluster.url(""), parameters.replace('~', &cluster.folder.path().display().to_string()));
        with(&team, &[("DAICHO_STORE", &url)], "verify")
    };
    let misnamed = "host=db.invalid&hostaddr=127.0.0.1&sslrootcert=~/ca.crt";
    attempt("sslmode=require").ok();
    attempt("sslmode=verify-full&sslrootcert=~/ca.crt").ok();
    attempt(&format!("sslmode=verify-ca&{misnamed}")).ok();
    attempt(&format!("sslmode=verify-full&{misnamed}")).exits(1).says("not valid for name");
    attempt("sslmode=require&sslrootcert=~/stranger.crt").exits(1).says("UnknownIssuer");
    attempt("sslmode=verify-full").exits(1).says("needs `sslrootcert`");
    attempt("sslmode=disable").exits(1).says("pg_hba.conf");

    let plain = Cluster::new("");
    Scratch::on(&format!("{}?sslmode=require", plain.url(""))).run("init").exits(1).says("does not support TLS");
}
