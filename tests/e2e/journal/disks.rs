//! Disks that are full, read-only or remote.

use crate::support::harness::{BINARY, Ran, Scratch, words};
use crate::support::mounts::Mount;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::{fs::MetadataExt, process::CommandExt};

const NOBODY: u32 = 65534;
const SOUND: &str = "daicho sync; daicho verify; daicho rebuild --check";

#[test]
fn a_disk_that_fills_at_any_point_of_a_command_loses_nothing() {
    let Some(disk) = Mount::of_kilobytes(3_000) else { return };
    disk.scratch.write("text", "long line\n".repeat(2_000));
    let mut outcomes = BTreeSet::new();
    for room in (0..160).step_by(8) {
        disk.sh("rm -rf .daicho queue dashboard.md; daicho init").ok();
        let fill = format!("cat /dev/zero > filler 2>/dev/null || truncate -s -{room}K filler");
        let ran = disk.sh(&format!("{fill}; daicho send lead - --as worker1 < ../text"));
        let is_stored = ran.exit == 0;
        outcomes.insert((is_stored, ran.err.is_empty()));
        if !is_stored {
            ran.exits(1).says("the disk is full").says("make room");
        } else if !ran.err.is_empty() {
            ran.says("No space left").says("nothing is lost");
        }
        assert_eq!(disk.sh("daicho export").ok().out.lines().count(), 2 + usize::from(is_stored), "{room}");
        disk.sh(&format!("rm filler; {SOUND}")).ok();
        assert_eq!(disk.sh("daicho inbox --as lead").ok().out.contains("long line"), is_stored, "{room}");
    }
    assert_eq!(outcomes.len(), 3, "it must have been refused, warned and untroubled: {outcomes:?}");
}

#[test]
fn a_restore_that_runs_out_of_room_leaves_no_part_of_a_journal() {
    let Some(disk) = Mount::of_kilobytes(300) else { return };
    let team = Scratch::team();
    team.pipe("send operator - --as lead", "x".repeat(400_000).as_bytes()).ok();
    disk.scratch.write("export", team.run("export").ok().out);
    disk.sh("daicho restore ../export").exits(1).says("the disk is full");
    assert_eq!(disk.sh("ls -A").ok().out, "");
}

#[test]
fn a_limit_on_file_size_is_named_and_loses_nothing() {
    let (team, text) = (Scratch::team(), "x".repeat(100_000));
    // In blocks of 512 bytes.
    let send = |blocks: u32, text: &str| {
        let script = format!("ulimit -f {blocks}; exec daicho send lead \"$0\" --as worker1");
        Ran::from(team.program("sh").args(["-c", &script, text]).output().unwrap())
    };
    for blocks in [1, 100] {
        send(blocks, &text).exits(1).says("File too large").says("ulimit -f");
    }
    assert_eq!(team.events("").len(), 2);
    team.pipe("send lead - --as worker1", text.as_bytes()).ok();
    team.run("sync").ok();
    // Now the journal has room, and the inbox has none.
    send(150, "short").ok().says("lead.yaml").says("nothing is lost");
    team.run("sync").ok().says("wrote 1 file");
    assert_eq!(team.yaml("queue/inbox/lead.yaml")["messages"][1]["content"], "short");
    team.assert_sound();
}

/// A workspace of a user whom permissions bind, which they do not root.
struct Bound {
    team: Scratch,
    is_root: bool,
}

impl Bound {
    fn new() -> Bound {
        let team = Scratch::empty();
        let is_root = team.root.metadata().unwrap().uid() == 0;
        if is_root {
            // The build's folder may be closed to that user.
            assert!(team.program("cp").args([BINARY, "copy"]).status().unwrap().success());
            assert!(team.program("chown").args(["-R", &NOBODY.to_string(), "."]).status().unwrap().success());
        }
        let bound = Bound { team, is_root };
        bound.run("init").ok();
        bound
    }

    fn run(&self, line: &str) -> Ran {
        if !self.is_root {
            return self.team.run(line);
        }
        let mut command = self.team.program(self.team.path("copy").to_str().unwrap());
        command.uid(NOBODY).gid(NOBODY).args(words(line)).output().unwrap().into()
    }

    fn chmod(&self, line: &str) {
        assert!(self.team.program("chmod").args(words(line)).status().unwrap().success());
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        self.chmod("-R u+rwX .");
    }
}

#[test]
fn a_read_only_folder_is_named_and_can_still_be_exported() {
    let user = Bound::new();
    // The second time, the latest event is in the write-ahead log.
    for events in [2, 3] {
        user.chmod("-R a-w .");
        user.run("send lead no --as worker1").exits(1).says(".daicho cannot be written: Permission denied");
        assert_eq!(user.run("export").ok().out.lines().count(), events);
        user.chmod("-R u+w .");
        user.run("send lead yes --as worker1").ok();
    }
    user.chmod("-R a-w queue");
    user.run("send lead late --as worker1").ok().says("lead.yaml: Permission denied").says("nothing is lost");
    user.chmod("-R u+w queue");
    user.run("sync").ok();
    assert_eq!(user.team.read("queue/inbox/lead.yaml").matches("read: false").count(), 3);
    user.run("rebuild --check").ok();
    user.chmod("0 .daicho");
    user.run("status").exits(1).says(".daicho: Permission denied");
}

#[test]
fn a_disk_that_was_remounted_read_only_gives_up_every_event() {
    let Some(disk) = Mount::of_kilobytes(1_000) else { return };
    disk.sh("daicho init; daicho send lead last --as worker1; rm .daicho/journal.db-shm; mount -o remount,bind,ro .")
        .ok();
    disk.sh("daicho send lead no --as worker1").exits(1).says("Read-only file system");
    let copy = Scratch::empty();
    copy.pipe("restore -", disk.sh("daicho export").ok().says("all 3 events").out.as_bytes()).ok();
    copy.by("lead", "inbox").ok().says("last");
}

#[test]
fn a_network_disk_is_refused_and_a_journal_that_is_there_can_be_moved_away() {
    let scratch = Scratch::empty();
    scratch.run("-C behind/old init").ok();
    scratch.run("-C behind/old send lead hi --as worker1").ok();
    let export = scratch.run("-C behind/old export").ok().out;
    scratch.write("export", &export);
    fs::create_dir(scratch.path("local")).unwrap();
    let Some(disk) = Mount::relaying(scratch, "sshfs") else { return };
    for line in ["-C new init", "-C new restore ../export", "-C old send lead no --as worker1", "-C old status"] {
        disk.sh(&format!("daicho {line}")).exits(1).says("it is on sshfs").says("PostgreSQL");
    }
    assert_eq!(disk.sh("ls -A new").ok().out, "");
    assert_eq!(disk.sh("daicho -C old export").ok().out, export);
    disk.sh(&format!("cd new; ln -s \"$HOME/local\" .daicho; daicho init; daicho send lead hi --as worker1; {SOUND}"))
        .ok();
    disk.sh("cd old; touch .daicho/trust-disk; daicho send lead yes --as worker1").ok();
    disk.sh("daicho -C old doctor").says("the journal is on sshfs");
}
