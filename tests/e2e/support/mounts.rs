//! A file system of a test's own, mounted in a private namespace that ends with it.

use super::harness::{Ran, Scratch, wait_until};
use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};

pub struct Mount {
    /// Its folder `disk` is the mount point, to the scripts that [`Mount::sh`] runs.
    pub scratch: Scratch,
    holder: Child,
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

impl Mount {
    /// `script` mounts on `disk` and stays. `None` where the system does not let this user do that.
    fn by(scratch: Scratch, script: &str) -> Option<Mount> {
        fs::create_dir(scratch.path("disk")).unwrap();
        let mut unshare = scratch.program("unshare");
        unshare.args(["-Urm", "sh", "-c", script]).stdin(Stdio::piped()).stderr(Stdio::null());
        let mounted = unshare.spawn().ok().map(|holder| Mount { scratch, holder }).and_then(|mut mount| {
            let (table, point) = (format!("/proc/{}/mounts", mount.holder.id()), mount.scratch.path("disk"));
            let is_mounted = || fs::read_to_string(&table).is_ok_and(|table| table.contains(point.to_str().unwrap()));
            wait_until("it is mounted, or cannot be", || is_mounted() || mount.holder.try_wait().unwrap().is_some());
            is_mounted().then_some(mount)
        });
        if mounted.is_none() {
            // Straight to the stream, as the test runner hides what a passing test prints.
            let note = format!("skipped: this system cannot run `unshare -Urm` with: {script}\n");
            std::io::stderr().write_all(note.as_bytes()).unwrap();
        }
        mounted
    }

    pub fn of_kilobytes(size: u32) -> Option<Mount> {
        Mount::by(Scratch::empty(), &format!("mount -t tmpfs -o size={size}k small disk && exec cat"))
    }

    /// The folder `behind` of `scratch`, through a FUSE driver that goes by the name `driver`.
    pub fn relaying(scratch: Scratch, driver: &str) -> Option<Mount> {
        Mount::by(scratch, &format!("exec bindfs -f --no-allow-other -o subtype={driver} behind disk"))
    }

    /// Runs a shell script in the mounted folder, with the binary on its PATH.
    pub fn sh(&self, script: &str) -> Ran {
        let mut command = self.scratch.program("nsenter");
        command.args(["-U", "-m", "--preserve-credentials", "-t", &self.holder.id().to_string(), "sh", "-ec"]);
        command.arg(format!("cd \"$HOME/disk\"; {script}")).output().unwrap().into()
    }
}
