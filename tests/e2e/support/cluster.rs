//! A throwaway PostgreSQL cluster on loopback, which is stopped when it is dropped.

use std::net::TcpListener;
use std::os::unix::{fs::MetadataExt, process::CommandExt};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
/// `owner` needs no password, and every other role does.
const ACCESS: &str =
    "local all all trust\nhost all owner 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";

pub static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let found =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/setup.sh")).arg("postgres").output().unwrap();
    succeeded(found).trim().into()
});

pub struct Cluster {
    pub folder: tempfile::TempDir,
    pub port: u16,
    is_root: bool,
    server: Option<Child>,
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Cluster {
    /// `settings` are lines of `postgresql.conf`.
    pub fn new(settings: &str) -> Cluster {
        let mut cluster = Cluster::stopped(settings);
        cluster.start();
        cluster
    }

    pub fn stopped(settings: &str) -> Cluster {
        let folder = tempfile::tempdir().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        // Below the ports that outgoing connections get, so that it is still free at a restart.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = std::iter::repeat_with(|| fastrand::u16(20_000..30_000)).find(is_free).unwrap();
        let cluster = Cluster { folder, port, is_root, server: None };
        let options = ["-D", "data", "-U", "owner", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"];
        succeeded(cluster.command(PROGRAMS.join("initdb")).args(options).output().unwrap());
        let data = cluster.folder.path().join("data");
        let own = format!("listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n{settings}\n");
        std::fs::write(data.join("postgresql.auto.conf"), own).unwrap();
        std::fs::write(data.join("pg_hba.conf"), ACCESS).unwrap();
        cluster
    }

    /// A program that runs in the cluster's folder, as the cluster's user.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("LC_ALL", "C");
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn start(&mut self) {
        let began = Instant::now();
        while self.server.is_none() || !self.psql(&self.url(""), "SELECT 1").status.success() {
            let log = self.folder.path().join("log");
            assert!(began.elapsed() < Duration::from_secs(60), "{:?}", std::fs::read_to_string(log));
            // After a kill, it gives up for as long as a process of the last server is left.
            if self.server.as_mut().is_none_or(|server| server.try_wait().unwrap().is_some()) {
                let (mut command, log) = (self.command(PROGRAMS.join("postgres")), std::fs::File::create(log).unwrap());
                self.server = Some(command.args(["-D", "data"]).stdout(Stdio::null()).stderr(log).spawn().unwrap());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Sends a signal to the server and to every process of it.
    fn signal(&self, name: &str) {
        let Some(pid) = self.server.as_ref().map(Child::id) else { return };
        let script = format!("kill -STOP {pid}; kill -{name} $(pgrep -P {pid}) {pid}");
        Command::new("sh").args(["-c", &script]).output().unwrap();
    }

    pub fn kill(&mut self) {
        self.signal("KILL");
        self.server.take().map(|mut server| server.wait().unwrap());
    }

    /// How many statements it has been sent, given `log_statement = all`.
    pub fn statements(&self) -> usize {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.matches("LOG:  statement: ").count() + log.matches("LOG:  execute ").count()
    }

    /// With a team's name, or none.
    pub fn url(&self, team: &str) -> String {
        let query = if team.is_empty() { String::new() } else { format!("?team={team}") };
        format!("postgres://owner@127.0.0.1:{}/postgres{query}", self.port)
    }

    pub fn psql(&self, url: &str, sql: &str) -> Output {
        self.command(PROGRAMS.join("psql")).args(["-XAtq", "-w", url, "-c", sql]).output().unwrap()
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        succeeded(self.psql(&self.url(""), sql)).trim().into()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // An immediate shutdown, which also frees its shared memory.
        if let Some(mut server) = self.server.take() {
            let _ = Command::new("sh").args(["-c", &format!("kill -QUIT {}", server.id())]).status();
            let _ = server.wait();
        }
    }
}
