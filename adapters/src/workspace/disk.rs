//! Whether the disk under a workspace is fit for SQLite.
//!
//! In WAL mode all processes share memory through a mapped file. Where that or locking fails, as over a network,
//! two writers overwrite each other's commits and neither sees an error.

use super::{JOURNAL, PRIVATE};
use crate::Result;
use daicho_journal::Trouble;
use std::path::Path;

/// A file by which a user answers for a disk that would be refused.
const TRUSTED: &str = "trust-disk";

#[derive(Debug, PartialEq)]
pub(crate) enum Disk {
    Local,
    /// A kind that may be local or remote, such as an unknown FUSE driver. It has this name.
    Doubtful(String),
    Unsafe(String),
}

/// By the mount table's type and options. Sandboxes and rootless containers put local disks behind 9p and FUSE too.
#[cfg(target_os = "linux")]
fn relayed(mounts: &str, path: &Path) -> Disk {
    const REMOTE: [&str; 9] =
        ["sshfs", "rclone", "s3fs", "gcsfuse", "glusterfs", "ceph-fuse", "grpcfuse", "vmhgfs-fuse", "gvfsd-fuse"];
    let entries = mounts.lines().filter_map(|line| {
        let [_, point, kind, options] = *line.split(' ').collect::<Vec<_>>().first_chunk()?;
        let point = point.replace("\\040", " ");
        path.starts_with(&point).then_some((point.len(), kind, options))
    });
    match entries.max_by_key(|(depth, ..)| *depth) {
        Some((_, "9p", options)) if options.contains("aname=drvfs") => Disk::Unsafe("a Windows drive under WSL".into()),
        Some((_, kind, _)) => match kind.strip_prefix("fuse.").filter(|driver| REMOTE.contains(driver)) {
            Some(driver) => Disk::Unsafe(driver.into()),
            None => Disk::Doubtful(kind.into()),
        },
        None => Disk::Doubtful("9p or FUSE".into()),
    }
}

#[cfg(target_os = "linux")]
fn by_magic(magic: u32, path: &Path) -> Disk {
    match magic {
        0x6969 => Disk::Unsafe("NFS".into()),
        0x517b | 0xff53_4d42 | 0xfe53_4d42 => Disk::Unsafe("an SMB share".into()),
        0x5346_414f | 0x6b41_4653 => Disk::Unsafe("AFS".into()),
        0x00c3_6400 => Disk::Unsafe("CephFS".into()),
        0x786f_4256 => Disk::Unsafe("a VirtualBox shared folder".into()),
        0x0102_1997 | 0x6573_5546 => {
            let mounts = std::fs::read("/proc/self/mounts").unwrap_or_default();
            relayed(&String::from_utf8_lossy(&mounts), &path.canonicalize().unwrap_or_default())
        }
        _ => Disk::Local,
    }
}

impl Disk {
    /// The disk that holds `path`, or would hold it.
    pub fn under(path: &Path) -> Disk {
        let found = path.ancestors().find_map(|path| Some((path, rustix::fs::statfs(path).ok()?)));
        found.map_or(Disk::Local, |(path, stats)| Disk::of(path, &stats))
    }

    #[cfg(target_os = "linux")]
    fn of(path: &Path, stats: &rustix::fs::StatFs) -> Disk {
        by_magic(stats.f_type as u32, path)
    }

    #[cfg(not(target_os = "linux"))]
    fn of(_: &Path, stats: &rustix::fs::StatFs) -> Disk {
        let name: String = stats.f_fstypename.iter().take_while(|c| **c != 0).map(|c| *c as u8 as char).collect();
        match name.as_str() {
            "nfs" | "smbfs" | "afpfs" | "webdav" => Disk::Unsafe(name),
            _ if name.contains("fuse") => Disk::Doubtful(name),
            _ => Disk::Local,
        }
    }
}

pub(super) fn require_safe(root: &Path) -> Result<()> {
    let private = root.join(PRIVATE);
    match Disk::under(&private) {
        Disk::Unsafe(name) if !private.join(TRUSTED).exists() => {
            let cause = format!("it is on {name}, where SQLite's write-ahead log is not safe");
            Err(Trouble::UnsafeDisk.at(&root.join(JOURNAL), cause).into())
        }
        _ => Ok(()),
    }
}

/// Makes a write past `ulimit -f` fail as on a full disk, where it would end the process without a word.
#[allow(unsafe_code)]
pub fn outlive_size_limit() {
    // An ignored signal would stay ignored in the programs that daicho starts; a handled one does not.
    extern "C" fn carry_on(_: libc::c_int) {}
    // SAFETY: the handler does nothing, so it may run at any moment.
    unsafe { libc::signal(libc::SIGXFSZ, carry_on as extern "C" fn(libc::c_int) as libc::sighandler_t) };
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_mount_that_is_known_to_be_remote_is_unsafe() {
        let mounts = "none / 9p rw,trans=fd,aname=/ 0 0\n\
            C:\\134 /mnt/c 9p rw,noatime,aname=drvfs;path=C:\\;uid=1000 0 0\n\
            me@far: /mnt/c/my\\040work fuse.sshfs rw 0 0\n\
            overlay /mnt/cache fuse.fuse-overlayfs rw 0 0\n";
        let disk = |path| relayed(mounts, Path::new(path));
        assert_eq!(disk("/mnt/c/Users/me"), Disk::Unsafe("a Windows drive under WSL".into()));
        assert_eq!(disk("/mnt/c/my work/x"), Disk::Unsafe("sshfs".into()));
        assert_eq!(disk("/mnt/cache/x"), Disk::Doubtful("fuse.fuse-overlayfs".into()));
        assert_eq!(disk("/home/me"), Disk::Doubtful("9p".into()));
        assert_eq!(by_magic(0x6969, Path::new("/")), Disk::Unsafe("NFS".into()));
        assert_eq!(by_magic(0xef53, Path::new("/")), Disk::Local);
    }
}
