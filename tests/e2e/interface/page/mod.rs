//! The page, from `serve` and from `report`, in a real browser.

mod access;
mod http;
mod moments;
mod overview;
mod stories;
mod team;
mod timeline;
mod trust;

use crate::support::browser::Browser;
use crate::support::harness::Scratch;
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

const NOTHING: &[&str] = &[];

struct Server {
    process: Child,
    url: String,
    address: String,
    token: String,
}

impl Server {
    fn start(scratch: &Scratch) -> Server {
        Server::of(scratch.command("--json serve"))
    }

    fn of(mut command: Command) -> Server {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        let (address, token) = url.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Server { process, address: address.into(), token: token.into(), url }
    }

    /// The whole response.
    fn request(&self, method: &str, target: &str, host: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let request = format!("{method} {target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn json(&self, target: &str) -> Value {
        let response = self.request("GET", &format!("{target}&token={}", self.token), &self.address);
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Writes a report, and gives its address.
fn report(scratch: &Scratch, name: &str, options: &str) -> String {
    scratch.run(&format!("report --html {name} {options}")).ok();
    format!("file://{}", scratch.path(name).display())
}

fn seqs(scratch: &Scratch, filters: &str) -> Vec<u64> {
    scratch.events(filters).iter().map(|event| event["seq"].as_u64().unwrap()).collect()
}

fn head(scratch: &Scratch) -> u64 {
    scratch.json("status")["seq"].as_u64().unwrap()
}

/// One key of each object in a list, as text.
fn column(list: &Value, key: &str) -> Vec<String> {
    let text = |item: &Value| item[key].as_str().map_or(item[key].to_string(), String::from);
    list.as_array().unwrap().iter().map(text).collect()
}

/// Waits until the timeline has exactly these events, which are given oldest first.
#[track_caller]
fn lists_events(browser: &mut Browser, seqs: &[u64]) {
    browser.lists("#rows .row", "dataset.seq", &Vec::from_iter(seqs.iter().rev()));
}

/// Uses the one box.
fn find(browser: &mut Browser, text: &str) {
    browser.evaluate("document.activeElement.blur()");
    browser.press("/");
    browser.type_in(text);
    browser.press("Enter");
}

/// A team with a task that was sent back, one that waits for it, a question and a warning.
fn busy_team(team: Scratch) -> Scratch {
    for (agent, line) in [
        ("lead", "task create 'Parse the header' --to worker1"),
        ("lead", "task create 'Parse the body' --to worker2 --depends-on T1"),
        ("worker1", "task report T1 'It parses'"),
        ("reviewer", "verdict T1 revise --comment 'It drops the last line'"),
        ("worker1", "ask 'May a header be empty?' --task T1"),
        ("reviewer", "warning raise --task T1 'The parser is slow'"),
    ] {
        team.by(agent, line).ok();
    }
    team
}
