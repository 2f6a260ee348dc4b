//! The server's guards, and the report's file.

use super::{Server, seqs};
use crate::support::harness::Scratch;
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

#[test]
fn a_client_that_never_finishes_its_request_is_dropped() {
    let team = Scratch::team();
    let server = Server::start(&team);
    let idle = ["", "GET / HT"].map(|sent| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    });
    assert_eq!(server.json("/overview?")["status"], team.json("status"));
    for mut stream in idle {
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.read_to_end(&mut Vec::new()).expect("the server should have hung up");
    }
}

#[test]
fn the_server_answers_only_a_get_from_loopback_with_its_token() {
    let team = Scratch::approved();
    let (before, server) = (team.events(""), Server::start(&team));
    let (own, token) = (server.address.as_str(), &server.token);
    assert!(own.starts_with("127.0.0.1:") && token.len() == 32 && *token != Server::start(&team).token);
    let status = |method, target: &str, host| server.request(method, target, host)[9..12].to_owned();
    for path in [
        "/?",
        "/pulse?",
        "/overview?",
        "/events?",
        "/team?",
        "/subject?id=cmd_001&",
        "/find?id=x&",
        "/locate?time=now&",
    ] {
        let right = format!("{path}token={token}");
        // A port that ssh forwards need not have the same number.
        for host in [own, "localhost:9000", "[::1]:9000", "localhost"] {
            assert_eq!(status("GET", &right, host), "200", "{path} {host}");
        }
        for host in ["example.test", "localhost.example.test:80", "127.0.0.1.example.test", "localhost:80.test", ""] {
            assert_eq!(status("GET", &right, host), "403", "{path} {host}");
        }
        for wrong in [path.into(), format!("{path}token="), format!("{path}token={}", &token[1..])] {
            assert_eq!(status("GET", &wrong, own), "403", "{wrong}");
        }
        for method in ["POST", "PUT", "DELETE", "OPTIONS", "HEAD"] {
            assert_eq!(status(method, &right, own), "405", "{method} {path}");
        }
    }
    let page = server.request("GET", &format!("/?token={token}"), own);
    for header in ["content-security-policy: default-src 'none'; script-src 'nonce-", "no-store", "no-referrer"] {
        assert!(page.split_once("\r\n\r\n").unwrap().0.contains(header), "{header}");
    }
    assert_eq!(status("GET", &format!("/events?from=-1&token={token}"), own), "400");
    assert_eq!(server.json(&format!("/events?from={}&limit=0", u64::MAX))["events"], json!([]));
    assert_eq!(server.json("/subject?id=nothing")["error"]["code"], "unknown_id");
    assert_eq!(server.json("/overview?at=99999")["error"]["code"], "bad_moment");
    assert_eq!(server.json("/team?weights=1,2")["error"]["code"], "usage");
    team.run(&format!("serve --port {}", own.split_once(':').unwrap().1)).exits(1).says("cannot be used");
    assert_eq!(team.events(""), before);
}

#[test]
fn a_report_is_private_even_where_it_replaces_a_file() {
    let team = Scratch::approved();
    team.write("audit.html", "old");
    assert_eq!(team.json("report --html audit.html")["events"], seqs(&team, "").len());
    assert_eq!(team.path("audit.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let printed = team.run("report --html -").ok().out;
    for html in [printed, team.read("audit.html")] {
        assert!(html.starts_with("<!doctype html>") && html.contains("Build it") && html.ends_with("</html>\n"));
    }
    team.run("report --html missing/audit.html").exits(1).says("missing/audit.html cannot be written");
    team.run("report --html queue").exits(1).says("not a regular file");
    team.run("report --html audit.html --last 0").exits(2);
}
