//! What a worktree keeps and brings, and what stays the person's.

use super::project::{BRANCH, CODE, Project};

#[test]
fn the_persons_checkout_stays_byte_for_byte() {
    let project = Project::repository("").init("team", CODE);
    project.sh(
        "echo stashed > src/a; git stash -q; echo staged > src/a; git add src/a; echo edited > src/a; touch src/new",
    );
    let state = || {
        project.sh(
            "cksum src/* check.sh .git/index .git/HEAD .git/config .git/refs/stash .git/refs/heads/main .git/logs/HEAD",
        )
    };
    let before = state();
    project.run("run new Build").ok().says("uncommitted edits");
    project.sh("echo Plan | daicho plan submit --as lead; daicho verdict cmd_001 ok --as reviewer");
    project.assign(&["worker1", "worker2"]);
    project.land("worker1", "T1", "echo one >> src/a; git commit -qam mine");
    project.land("worker2", "T2", "touch src/b");
    project.run("code clean").ok();
    assert_eq!((state(), project.on_branch("src/a")), (before, "a\none".into()));
}

#[test]
fn daichos_own_instructions_are_no_uncommitted_edits() {
    let project = Project::repository("app").init("team", CODE);
    project.sh("echo Ours > CLAUDE.md; git add -A; git commit -qm ours; daicho install instructions");
    assert!(project.sh("git status --short").contains("CLAUDE.md"));
    let request = project.run("run new Build").ok();
    assert!(!request.err.contains("uncommitted"), "{}", request.err);
    project.sh("echo More >> CLAUDE.md");
    project.run("run new Again").ok().says("uncommitted edits: app/CLAUDE.md");
}

#[test]
fn any_file_lands_from_a_workspace_in_a_subfolder() {
    let project = Project::repository("my app").init("team", CODE).planned();
    project.assign(&["worker1", "worker2"]);
    let odd =
        r"touch 'a b' 台帳.md ./-rf ../top; printf '\0\1\2' > blob; ln -s src/b link; chmod +x blob; mv src/a src/b";
    project.land("worker1", "T1", odd);
    project.land("worker2", "T2", "echo more >> src/a");
    let files = "-rf|.gitignore|a b|blob|check.sh|link|src/b|台帳.md|top";
    assert_eq!(project.files_on_branch().replace("my app/", ""), files);
    assert_eq!(
        (project.on_branch("my app/src/b"), project.on_branch("my app/blob")),
        ("a\nmore".into(), "\0\u{1}\u{2}".into())
    );
    assert_eq!(project.sh(&format!("git ls-tree {BRANCH} blob link | cut -c-6")), "100755\n120000");
}

#[test]
fn what_setup_brings_and_git_ignores_stays_and_never_lands() {
    let project = Project::repository("");
    project.sh("git init -q ~/lib; cd ~/lib; echo 1 > v; git add v; git commit -qm one; cd ~/project");
    project.sh("git submodule -q add ~/lib lib; git commit -qm lib; echo K=1 > .env");
    let settings = "code:\n  checks: {test: test -e .env -a -e lib/v -a ! -e build && mkdir build}\n  \
        setup: cp \"$DAICHO_PROJECT/.env\" . && git submodule update --init";
    let project = project.init("team", settings).planned();
    project.assign(&["worker1", "worker2"]);
    project.land("worker1", "T1", "mkdir build; echo made > build/out; touch src/b; git add .env");
    project.sh("cd ~/lib; echo 2 > v; git commit -qam two");
    project.land("worker2", "T2", "git -C lib fetch -q origin HEAD; git -C lib checkout -q FETCH_HEAD");
    project.assign(&["worker1"]);
    assert_eq!(project.work("worker1", "cat .env build/out lib/v"), "K=1\nmade\n2");
    project.land("worker1", "T3", "touch src/c");
    assert_eq!(project.files_on_branch(), ".gitignore|.gitmodules|check.sh|lib|src/a|src/b|src/c");
    assert_eq!(project.sh(&format!("git diff --name-only {BRANCH}~ {BRANCH}")), "src/c");
}

#[test]
fn work_comes_back_after_a_block_and_follows_a_reassignment() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.work("worker1", "echo half > src/half; daicho task report T1 Stuck --status blocked");
    project.assign(&["worker1"]);
    project.land("worker1", "T2", "test ! -e src/half; touch src/b");
    project.by("lead", "task assign T1 worker1").ok();
    project.sync();
    project.work("worker1", "test -e src/b; echo more >> src/half");
    project.by("lead", "task assign T1 worker2").ok();
    project.sync();
    project.land("worker2", "T1", "echo rest >> src/half");
    assert_eq!(project.on_branch("src/half"), "half\nmore\nrest");
}

#[test]
fn clean_removes_only_its_own_and_nothing_unlanded() {
    let project = Project::new();
    project.assign(&["worker1", "worker2", "worker3"]);
    project.land("worker1", "T1", "touch src/b");
    project.work("worker2", "touch src/unlanded");
    project.by("lead", "task cancel T2").ok();
    project.work("worker1", "mkdir ../notes; git worktree add -q --detach ../mine main");
    project.run("code clean").ok().says("have not landed").says("work in hand");
    assert_eq!(project.work("worker2", "ls ..; ls src"), "mine\nnotes\nworker2\nworker3\na\nunlanded");
    assert_eq!(project.sh("git worktree list | wc -l"), "4");
    project.assign(&["worker1"]);
    project.land("worker1", "T4", "touch src/c");
}

#[test]
fn a_file_from_setup_that_the_branch_gains_is_not_deleted_again() {
    let project = Project::with("code: {checks: {test: sh check.sh}, setup: touch deps.lock}");
    project.assign(&["worker1"]);
    project.land("worker1", "T1", "touch src/b");
    project.sh(&format!(
        "git switch -q {BRANCH}; echo 1 > deps.lock; git add deps.lock; git commit -qm lock; git switch -q main"
    ));
    project.assign(&["worker1"]);
    project.land("worker1", "T2", "echo 2 >> deps.lock");
    assert_eq!(project.on_branch("deps.lock"), "1\n2");
}

#[test]
fn a_renamed_reviewer_gets_the_change_that_was_under_review() {
    let project = Project::new();
    project.assign(&["worker1"]);
    project.report("worker1", "T1", "echo new > src/a");
    project.sh("sed 's/reviewer:/critic:/' daicho.yaml > renamed; mv renamed daicho.yaml; daicho config apply");
    project.sync();
    assert_eq!(project.work("critic", "cat src/a"), "new");
    project.by("critic", "verdict cmd_001/T1.r2 ok").ok();
    project.sync();
    assert_eq!(project.landed(), ["T1"]);
}
