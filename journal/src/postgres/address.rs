//! Where a team's journal is: a `postgres://` URL, completed as libpq would from `PG*` variables and the password file.
//! No error quotes any part of the URL, as a mistyped one can have its password anywhere.

use super::parameters;
use crate::{Error, Result};
use percent_encoding::percent_decode_str;
use std::collections::BTreeMap;
use std::io::Read;
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs};
use tokio_postgres::config::{ChannelBinding, Config, LoadBalanceHosts};

const CONNECT_SECONDS: u64 = 5;
const LARGEST_PASSWORD_FILE: u64 = 8 << 20;
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub type ConnectionParams = BTreeMap<String, String>;

/// It has no `Debug`, and prints without its password.
#[derive(Clone, Default)]
pub struct Address(ConnectionParams);

fn bad(cause: impl Into<String>) -> Error {
    Error::Address(cause.into())
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains('\0'));
    decoded.map(String::from).ok_or_else(|| bad("a part of it does not decode to text"))
}

/// The fields of a line of the password file, in which `\` escapes.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut rest) = (Vec::new(), String::new(), line.chars());
    while let Some(c) = rest.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(rest.next()),
            c => field.push(c),
        }
    }
    fields.push(field);
    fields
}

impl Address {
    pub fn parse(url: &str) -> Result<Address> {
        let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme));
        let rest = rest.ok_or_else(|| bad("it is neither `sqlite` nor a URL that starts with postgres://"))?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if rest.contains('@') {
            return Err(bad("it has an `@` after a `/` or a `?`; in a password, write these as %40, %2F and %3F"));
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (host, port) = server.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((server, ""));
        let (host, dbname) = (host.trim_matches(['[', ']']), path.trim_start_matches('/'));
        let parts = [("user", user), ("password", password), ("host", host), ("port", port), ("dbname", dbname)];
        let pairs =
            query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or_default());
        let mut settings = ConnectionParams::new();
        for (key, value) in parts.into_iter().chain(pairs) {
            let value = decode(value)?;
            let (key, value) = parameters::current_form(key, &value);
            let parameter = parameters::ALL.iter().find(|parameter| parameter.key == key);
            let parameter =
                parameter.ok_or_else(|| bad("it has a parameter that is neither `team` nor one of libpq's"))?;
            if value.is_empty() {
                continue;
            }
            if let Some(objection) = parameter.objection(value) {
                return Err(bad(format!("its `{key}` {objection}")));
            }
            settings.insert(key.into(), value.into());
        }
        Address(settings).checked()
    }

    /// Fills in what is not set from the environment, and what is still not set from `fallback`.
    pub fn completed(mut self, fallback: &ConnectionParams) -> Result<Address> {
        let read = |variable: &str| env::var(variable).ok().filter(|value| !value.is_empty());
        for parameter in parameters::ALL {
            let Some(variable) = parameter.variable.filter(|_| self.get(parameter.key).is_none()) else { continue };
            let Some(value) = read(variable) else { continue };
            if let Some(objection) = parameter.objection(&value) {
                return Err(bad(format!("{variable} {objection}")));
            }
            self.0.insert(parameter.key.into(), value);
        }
        if read("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            self.0.entry("sslmode".into()).or_insert("require".into());
        }
        for (key, value) in fallback {
            self.0.entry(key.clone()).or_insert(value.clone());
        }
        self.checked()
    }

    /// Makes the paths in it start at `folder`, unless they are absolute.
    pub fn with_files_from(mut self, folder: &Path) -> Address {
        let is_file = |key: &str| ["passfile", "sslrootcert", "sslcert", "sslkey"].contains(&key);
        for (_, path) in self.0.iter_mut().filter(|(key, path)| is_file(key) && *path != "system") {
            *path = folder.join(&path).display().to_string();
        }
        self
    }

    pub fn from_settings(settings: ConnectionParams) -> Address {
        Address(settings)
    }

    /// All but the password.
    pub fn settings(&self) -> ConnectionParams {
        self.0.iter().filter(|(key, _)| *key != "password").map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn checked(self) -> Result<Address> {
        let require = |key: &str, is_sound: &dyn Fn(&str) -> bool, wanted: &str| match self.get(key) {
            Some(value) if !is_sound(value) => Err(bad(format!("its `{key}` must be {wanted}"))),
            _ => Ok(()),
        };
        let is_team =
            |name: &str| name.len() <= 50 && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        for key in ["host", "dbname", "user"] {
            require(key, &|value| !value.contains("password="), "followed by `?` before any parameter")?;
        }
        require("host", &|host| !host.contains(','), "one server")?;
        require("host", &|host| !host.starts_with('@'), "a name, an address or a folder, not an abstract socket")?;
        require("hostaddr", &|address| address.parse::<IpAddr>().is_ok(), "an IP address")?;
        require("port", &|port| port.parse::<u16>().is_ok(), "a number up to 65535")?;
        if self.uses_system_roots() {
            let is_strict = |mode: &str| !["disable", "allow", "prefer"].contains(&mode);
            require("sslmode", &is_strict, "verify-full with sslrootcert=system, as a weaker one permits plain text")?;
        }
        require("team", &is_team, "up to 50 lower-case letters, digits and `_`")?;
        Ok(self)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The file that `key` names, or else `usual` in the home folder if it is there.
    pub(super) fn file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)).filter(|path| path.exists()))
    }

    pub(super) fn schema(&self) -> String {
        self.get("team").map_or("daicho".into(), |team| format!("daicho_{team}"))
    }

    pub(super) fn host(&self) -> &str {
        let socket_folder = || SOCKET_FOLDERS[usize::from(!Path::new(SOCKET_FOLDERS[0]).is_dir())];
        // With `hostaddr` the connection is over TCP, whatever `host` says.
        let named = self.get("host").filter(|host| !host.starts_with('/') || self.get("hostaddr").is_none());
        named.or(self.get("hostaddr")).unwrap_or_else(socket_folder)
    }

    /// Whether the connection stays on this machine: a Unix socket, a loopback address or `localhost`.
    fn is_local(&self) -> bool {
        let target = self.get("hostaddr").unwrap_or(self.host());
        target.starts_with('/')
            || target.eq_ignore_ascii_case("localhost")
            || target.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
    }

    pub(super) fn uses_system_roots(&self) -> bool {
        self.get("sslrootcert") == Some("system")
    }

    /// The `sslmode` in effect. Unlike libpq's default, daicho's sends no plain text to another machine.
    pub(super) fn ssl_mode(&self) -> &str {
        match self.get("sslmode") {
            _ if self.host().starts_with('/') => "disable",
            _ if self.uses_system_roots() => "verify-full",
            Some(asked) => asked,
            None if self.is_local() => "prefer",
            None => "require",
        }
    }

    /// As in libpq, 0 stands for the default.
    fn positive(&self, key: &str) -> Option<u32> {
        self.get(key)?.parse().ok().filter(|number| *number > 0)
    }

    fn seconds(&self, key: &str, default: u64) -> Duration {
        Duration::from_secs(self.positive(key).map_or(default, u64::from))
    }

    fn port(&self) -> u16 {
        self.get("port").and_then(|port| port.parse().ok()).unwrap_or(5432)
    }

    fn user(&self) -> String {
        self.get("user").map_or_else(|| whoami::username().unwrap_or_default(), String::from)
    }

    fn dbname(&self) -> String {
        self.get("dbname").map_or_else(|| self.user(), String::from)
    }

    /// libpq reads 0 as no limit, but no command may wait for ever.
    pub(super) fn patience(&self) -> Duration {
        self.seconds("connect_timeout", CONNECT_SECONDS)
    }

    /// A password file that others can read, which is ignored as libpq ignores it.
    pub(super) fn exposed_password_file(&self) -> Option<PathBuf> {
        let is_exposed = |path: &PathBuf| path.metadata().is_ok_and(|found| found.permissions().mode() & 0o077 != 0);
        self.file("passfile", ".pgpass").filter(is_exposed)
    }

    fn filed_password(&self) -> Option<String> {
        let file = self.file("passfile", ".pgpass").filter(|_| self.exposed_password_file().is_none())?;
        let host = if SOCKET_FOLDERS.contains(&self.host()) { "localhost" } else { self.host() };
        let wanted = [host.into(), self.port().to_string(), self.dbname(), self.user()];
        let matches =
            |line: &Vec<String>| line.iter().zip(&wanted).all(|(field, wanted)| field == "*" || field == wanted);
        let mut bytes = Vec::new();
        fs::File::open(file).ok()?.take(LARGEST_PASSWORD_FILE + 1).read_to_end(&mut bytes).ok()?;
        crate::text::decode_lossy(Some(&bytes).filter(|bytes| bytes.len() as u64 <= LARGEST_PASSWORD_FILE)?)
            .lines()
            .map(fields)
            .filter(|line| line.len() >= 5)
            .find(matches)
            .map(|mut line| line.swap_remove(4))
    }

    pub(super) fn config(&self) -> Config {
        let mut config = Config::new();
        config.host(self.host()).port(self.port()).user(self.user()).dbname(self.dbname());
        config.application_name(
            self.get("application_name").or(self.get("fallback_application_name")).unwrap_or("daicho"),
        );
        config.keepalives(self.get("keepalives") != Some("0"));
        config.keepalives_idle(self.seconds("keepalives_idle", 15));
        config.keepalives_interval(self.seconds("keepalives_interval", 5));
        if let Some(count) = self.positive("keepalives_count") {
            config.keepalives_retries(count);
        }
        if let Some(millis) = self.positive("tcp_user_timeout") {
            config.tcp_user_timeout(Duration::from_millis(millis.into()));
        }
        if self.get("load_balance_hosts") == Some("random") {
            config.load_balance_hosts(LoadBalanceHosts::Random);
        }
        config.channel_binding(match self.get("channel_binding") {
            Some("disable") => ChannelBinding::Disable,
            Some("require") => ChannelBinding::Require,
            _ => ChannelBinding::Prefer,
        });
        if let Some(address) = self.get("hostaddr").and_then(|address| address.parse().ok()) {
            config.hostaddr(address);
        }
        if let Some(options) = self.get("options") {
            config.options(options);
        }
        if let Some(password) = self.get("password").map(String::from).or_else(|| self.filed_password()) {
            config.password(password);
        }
        config
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "postgres://{}@{}:{}/{}", self.user(), self.host(), self.port(), self.dbname())?;
        self.get("team").map_or(Ok(()), |team| write!(f, "?team={team}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        let address =
            Address::parse("postgresql://m%65:p@ss%2F:#@[::1]:5544/my%20db?team=shop&sslmode=require").unwrap();
        assert_eq!(address.config().get_password(), Some(&b"p@ss/:#"[..]));
        assert_eq!(address.to_string(), "postgres://me@::1:5544/my db?team=shop");
        assert!(!address.settings().contains_key("password"));
        assert_eq!(Address::parse("postgres:///db?host=%2Frun").unwrap().host(), "/run");
        assert_eq!(fields(r"a\:b:*:c\\"), ["a:b", "*", r"c\"]);
    }

    #[test]
    fn tls_is_required_by_default_unless_the_server_is_on_this_machine() {
        for (rest, mode) in [
            ("db.example.org/db", "require"),
            ("192.0.2.1/db", "require"),
            ("[2001:db8::1]/db", "require"),
            ("localhost.example.org/db", "require"),
            ("localhost/db?hostaddr=192.0.2.1", "require"),
            ("/db?host=/run&hostaddr=192.0.2.1", "require"),
            ("db.example.org/db?sslmode=prefer", "prefer"),
            ("db.example.org/db?sslmode=disable", "disable"),
            ("db.example.org/db?sslrootcert=system", "verify-full"),
            ("db.example.org/db?hostaddr=127.0.0.1", "prefer"),
            ("localhost/db", "prefer"),
            ("127.0.0.2/db", "prefer"),
            ("[::1]/db", "prefer"),
            ("[::ffff:127.0.0.1]/db", "prefer"),
            ("localhost/db?requiressl=1", "require"),
            ("localhost/db?ssl=true", "require"),
            ("/db?sslmode=require", "disable"),
        ] {
            assert_eq!(Address::parse(&format!("postgres://{rest}")).unwrap().ssl_mode(), mode, "{rest}");
        }
    }

    #[test]
    fn no_error_quotes_the_url() {
        for url in [
            "postgres://me:hunter2/db",
            "postgres://me:hun/ter2@host/db",
            "postgres://host/db?password=a&hunter2",
            "postgres://host/db?team=hunter2%22",
            "postgres://host/db&password=hunter2",
            "postgres:/me:hunter2@host",
            "postgres://host/db?sslpassword=hunter2",
            "host=db password=hunter2",
        ] {
            assert!(!Address::parse(url).err().unwrap().to_string().contains("ter2"), "{url}");
        }
    }
}
