//! `why` for lines and commits, and `code verify`.

use super::checked_team::{BRANCH, CheckedTeam};
use crate::support::harness::Scratch;
use daicho_journal::{Actor, Content, Fact, Seq, Sqlite};
use daicho_projections::Phrases;
use daicho_replay::Engine;

/// The task's name, and how the commit was matched.
fn origin(team: &CheckedTeam, typed: &str) -> String {
    let story = team.json(&format!("why {typed}"));
    format!(
        "{} {}",
        &story["id"].as_str().unwrap()["cmd_001/".len()..],
        story["origin"]["matched_by"].as_str().unwrap()
    )
}

fn squash(team: &CheckedTeam) {
    team.git(&format!("merge -q --squash {BRANCH}")).ok();
    team.git("commit -qm Squashed").ok();
}

#[test]
fn a_line_or_a_commit_leads_to_the_story_of_its_task() {
    let team = CheckedTeam::with_two_landings();
    assert_eq!(
        [origin(&team, "src/a:5"), origin(&team, &format!("src/a:4 --rev {BRANCH}"))],
        ["T1 commit", "T2 commit"]
    );
    assert_eq!(team.json("-C src why a:5")["id"], "cmd_001/T1");
    let story = team.run(&format!("why {BRANCH}~")).ok().says("Build it").says("plan_001").says("check passed");
    story.says("the verdict ok").says("landed cmd_001/T1 on");
    team.run("why src/a:1").exits(1).says("no record").says("`git blame` says");
    team.run("why src/a:9").exits(1).says("no line 9");
    team.run("why main").exits(1).says("no record");
    team.run("why src/a:1 --rev nothing").exits(2);
    team.run("why nothing").exits(2);
    team.git(&format!("branch T1 {BRANCH}")).ok();
    assert_eq!(team.json("why T1")["id"], "cmd_001/T1");
    team.write("src/a", team.read("src/a") + "mine\n");
    team.run("why src/a:4").exits(1).says("not committed").says("--rev daicho/cmd_001");
}

#[test]
fn a_squash_is_verified_and_its_lines_are_told_apart_without_the_branch() {
    let team = CheckedTeam::with_two_landings();
    let first = team.id(&format!("{BRANCH}~"));
    squash(&team);
    team.forget_branch();
    assert_eq!(
        ["src/a:4", "src/a:5", "HEAD", &first].map(|it| origin(&team, it)),
        ["T2 tree", "T1 tree", "T2 tree", "T1 commit"]
    );
    team.run("code verify HEAD~..").ok().says("cmd_001/T1, cmd_001/T2");
}

#[test]
fn work_on_a_moved_base_has_its_story_but_is_not_verified() {
    let team = CheckedTeam::with_two_landings();
    team.commit("src/a", "0\n1\nzwei\n3\n", "-m Mine");
    let mine = team.id("HEAD");
    squash(&team);
    assert_eq!(["src/a:5", "src/a:6"].map(|it| origin(&team, it)), ["T2 patch", "T1 patch"]);
    team.git(&format!("reset -q --hard {mine}")).ok();
    team.git(&format!("cherry-pick main..{BRANCH}")).ok();
    assert_eq!(["src/a:5", "src/a:6", "HEAD~"].map(|it| origin(&team, it)), ["T2 patch", "T1 patch", "T1 patch"]);
    team.run(&format!("code verify {mine}..HEAD")).exits(1).says("2 of 2 commits").says("never checked");
}

#[test]
fn a_clone_and_an_export_are_enough_and_trailers_prove_nothing() {
    let (team, clone) = (CheckedTeam::with_two_landings(), Scratch::empty());
    clone.git(&format!("clone -q --no-local {} .", team.root.display())).ok();
    let export = team.run("export").ok().out;
    clone.write("export", &export);
    clone.run(&format!("code verify main..origin/{BRANCH} --file export")).ok().says("verified 2 commits");
    clone.write("export", export.replacen("\"exit\":0", "\"exit\":1", 1));
    clone.run(&format!("code verify main..origin/{BRANCH} --file export")).exits(1);

    team.run("code verify main..main").ok().says("no commits");
    for range in ["main", "main...main", "main..nothing", "-- --all..main"] {
        team.run(&format!("code verify {range}")).exits(2);
    }
    team.git(&format!("switch -q --detach {BRANCH}")).ok();
    team.commit("src/b", "mine\n", "--amend --no-edit");
    let ran = team
        .run("code verify main..")
        .exits(1)
        .says("1 of 2")
        .says(&team.id("HEAD")[..10])
        .says("trailers name cmd_001/T2");
    assert!(!ran.err.contains(&team.id("HEAD~")[..10]));
    team.run("why HEAD").exits(1);

    team.git("switch -q main").ok();
    team.git(&format!("merge -q --no-ff -m Merged {BRANCH}")).ok();
    team.run("code verify HEAD~..").ok().says("verified 3 commits");
    team.commit("src/b", "mine\n", "--amend --no-edit");
    team.run("code verify HEAD~..").exits(1).says("1 of 3").says("a merge with content of its own");
}

#[test]
fn a_landing_that_was_not_earned_fails_though_the_chain_holds() {
    let team = CheckedTeam::new();
    team.assign("worker1");
    team.report("T1", "src/a", "unapproved\n");
    team.commit("src/a", "unapproved\n", "-m Mine");
    let id = |revision: &str| team.id(revision).parse().unwrap();
    let engine = Engine::new(Box::new(Sqlite::open(&team.path(".daicho/journal.db")).unwrap()), Phrases(&[]));
    // The rules only warn about an import, so this is a way to get such events into a sound chain.
    let importer = Actor::new(daicho_journal::AgentId::system(), daicho_journal::Via::Import);
    let result = Seq(team.events("--kind result.reported")[0]["seq"].as_u64().unwrap());
    let forged = engine.transact(importer, |ctx| {
        let (task, landing) = ("cmd_001/T1".parse::<daicho_journal::TaskId>().unwrap(), ctx.next_seq());
        let (parent, parent_tree, commit, tree) =
            (id("HEAD~"), id("HEAD~^{tree}"), Some(id("HEAD")), id("HEAD^{tree}"));
        let started = Fact::LandingStarted {
            task: task.clone(),
            result,
            branch: BRANCH.into(),
            parent,
            parent_tree,
            commit: commit.clone(),
            tree,
            patch: None,
        };
        ctx.emit(started, Content::NONE);
        ctx.emit(Fact::ChangeLanded { task, landing, branch: BRANCH.into(), commit }, Content::NONE);
        Ok::<_, daicho_projections::Rejection>(())
    });
    forged.unwrap().0.unwrap();
    team.run("verify").ok();
    team.run("code verify HEAD~..").exits(1).says("did not meet the rules").says("has no `ok`");
}
