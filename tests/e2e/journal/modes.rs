//! Who can read the files that daicho creates.

use crate::support::harness::{Ran, Scratch};
use std::os::unix::fs::PermissionsExt;

const PRESETS: [&str; 6] = ["team", "bank", "shogun", "tanebi", "agentteams", "playbook"];

#[track_caller]
fn shell(team: &Scratch, script: &str) -> String {
    Ran::from(team.program("sh").args(["-ec", script]).output().unwrap()).ok().out
}

fn mode(team: &Scratch, path: &str) -> u32 {
    team.path(path).metadata().unwrap().permissions().mode() & 0o777
}

/// Runs commands that render files of every dialect.
fn work(umask: &str, preset: &str) -> Scratch {
    let team = Scratch::empty();
    shell(&team, &format!("umask {umask}; daicho init --preset {preset}; daicho run new hunter2"));
    if preset == "agentteams" {
        shell(&team, &format!("umask {umask}; daicho task create hunter2"));
    }
    shell(&team, &format!("umask {umask}; daicho rebuild --out copy"));
    team
}

#[test]
fn rendered_files_and_their_folders_are_as_private_as_the_journal() {
    for preset in PRESETS {
        let team = work("022", preset);
        let open =
            r"find . -mindepth 1 -name .daicho -prune -o \( -perm -040 -o -perm -004 \) ! -name .gitignore -print";
        assert_eq!(shell(&team, open), "./daicho.yaml\n", "{preset}");
    }
}

#[test]
fn a_deleted_queue_comes_back_private_and_a_chosen_mode_stays() {
    let team = Scratch::team();
    shell(&team, "umask 022; rm -r queue; daicho sync; daicho send --as lead worker1 one");
    assert_eq!([mode(&team, "queue"), mode(&team, "queue/inbox/worker1.yaml")], [0o700, 0o600]);
    shell(&team, "chmod 750 queue; chmod 640 queue/inbox/worker1.yaml; umask 077; daicho send --as lead worker1 two");
    assert_eq!([mode(&team, "queue"), mode(&team, "queue/inbox/worker1.yaml")], [0o750, 0o640]);
}

#[test]
fn a_journal_that_is_opened_to_a_group_has_its_files_opened_too() {
    let team = Scratch::team();
    shell(&team, "umask 002; chmod 770 .daicho; rm -r queue; daicho sync; daicho send --as lead worker1 one");
    assert_eq!([mode(&team, "queue/inbox"), mode(&team, "queue/inbox/worker1.yaml")], [0o770, 0o660]);
}

#[test]
fn every_file_honours_the_umask() {
    for preset in PRESETS {
        let team = work("077", preset);
        shell(&team, "umask 077; for what in instructions hooks mcp; do daicho install $what; done");
        if ["bank", "shogun", "tanebi"].contains(&preset) {
            shell(&team, "umask 077; daicho install shims");
        }
        assert_eq!(shell(&team, r"find . -mindepth 1 \( -perm -040 -o -perm -004 \)"), "", "{preset}");
    }
}
