//! Folders that hold a file for every past piece of work. Everyday commands leave those alone, and lose no edit.

use crate::support::harness::Scratch;

fn task_file(number: usize) -> String {
    format!(".codex/states/TASK-{number:05}-past.yaml")
}

/// Gives the text of a task's file too, with `T-1` for its id.
fn with_done_tasks(count: usize) -> (Scratch, String) {
    let origin = Scratch::with_preset("agentteams");
    origin.run("task create Past").ok();
    let (team, text) = (Scratch::empty(), origin.read(&task_file(1)));
    let done = text.replace("todo", "done").replace("unassigned", "backend/api-architect");
    for number in 1..=count {
        team.write(&task_file(number), done.replace("T-1", &format!("T-{number}")));
    }
    team.run("init").ok();
    (team, text)
}

fn captures(team: &Scratch, path: &str) -> usize {
    team.events(&format!("--kind file.captured --grep {path}")).len()
}

#[test]
fn a_finished_task_s_file_is_read_when_it_matters_and_no_edit_of_it_is_lost() {
    let (team, text) = with_done_tasks(201);
    team.run("task create Next --depends-on T-2").ok();
    let noted = |number: usize| team.edit(&task_file(number), "notes: \"\"", "notes: Looked again");
    [1, 2, 3, 201].into_iter().for_each(noted);
    team.write("draft", team.read(&task_file(4)).replace("notes: \"\"", "notes: Renamed"));
    std::fs::rename(team.path("draft"), team.path(&task_file(4))).unwrap();
    // One that is new, and still empty at the first look.
    team.write(&task_file(300), "");
    team.run("status").ok();
    assert_eq!([1, 2, 3, 4, 201].map(|number| captures(&team, &task_file(number))), [1, 2, 1, 2, 2]);
    team.write(&task_file(300), text.replace("T-1", "T-300"));
    assert_eq!(team.status("T-300"), "todo");

    team.run("warning raise --task T-3 'Two spellings'").ok();
    assert!(captures(&team, &task_file(3)) == 2 && team.read(&task_file(3)).contains("Looked again"));
    assert_eq!(team.json("sync")["captured"], serde_json::json!([task_file(1)]));

    let story = team.json("why T-202");
    assert_eq!(
        (&story["events"][0]["kind"], &story["waits"][0]["agent"]),
        (&"task.created".into(), &"coordinator".into())
    );

    // The index has what is open, its prerequisite, and the latest 50; and whatever the team adds.
    let index = ".codex/states/_index.yaml";
    let listed = |id: &str| team.read(index).contains(&format!("id: {id}\n"));
    assert_eq!(["T-2", "T-5", "T-201", "T-202", "T-300"].map(listed), [true, false, true, true, true]);
    team.edit(index, "tasks:\n", "tasks:\n  - id: T-5\n");
    team.run("task create More").ok();
    assert!(listed("T-5"));
    team.run(&format!("check {index}")).ok();
}

#[test]
fn a_new_run_folder_is_found_among_many_and_an_ended_one_waits_for_sync_or_evolve() {
    let team = Scratch::with_preset("tanebi");
    // Only their number matters.
    (0..200).for_each(|number| team.write(&format!("work/note{number}"), ""));
    team.run("run new First").ok();
    team.run("run close cmd_001 --cancel").ok();
    team.run("run new Second").ok();
    std::fs::create_dir(team.path("work/cmd_007")).unwrap();
    team.run("run new Third").ok().says("cmd_008");
    team.write("work/cmd_007/request.md", "By hand\n");
    let result = "work/cmd_001/results/late.md";
    team.write(result, "---\nsubtask_id: late\npersona: generalist_v1\nstatus: success\n---\nLate\n");
    team.run("run list").ok().says("By hand");
    assert_eq!(captures(&team, result), 0);
    team.run("run evolve cmd_001").ok();
    assert_eq!(captures(&team, result), 1);
    team.assert_sound();
}

#[test]
fn an_older_edit_of_finished_work_does_not_undo_a_command() {
    let (team, _) = with_done_tasks(60);
    team.edit(&task_file(2), "notes: \"\"", "notes: Looked again");
    team.run("task reopen T-2 Wrong").ok();
    assert!(team.status("T-2") != "done" && team.read(&task_file(2)).contains("Looked again"));

    let (team, result) = (Scratch::with_personas(), "work/cmd_001/results/s000.md");
    team.evolve("cmd_001", &["ann success GREEN api short"]);
    team.write(result, team.read(result) + "An afterthought\n");
    team.run("task reopen cmd_001/s000 Wrong").ok();
    assert_ne!(team.status("cmd_001/s000"), "done");
}
