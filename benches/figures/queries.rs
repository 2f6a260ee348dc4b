//! How many queries everyday commands send to PostgreSQL, with many open tasks and with few.

use crate::cluster::Cluster;
use crate::timing::{Result, daicho, scratch};

const SIZES: [usize; 3] = [500, 50, 5];
const COMMANDS: [(&str, &[&str]); 5] = [
    ("operator", &["status"]),
    ("worker1", &["next"]),
    ("operator", &["task", "list"]),
    ("lead", &["task", "create", "Write", "--to", "worker1"]),
    ("lead", &["send", "worker2", "Hello"]),
];

fn counts(cluster: &Cluster, tasks: usize) -> Result<Vec<usize>> {
    let scratch = scratch()?;
    let (folder, url) = (scratch.path(), cluster.url(&format!("with{tasks}")));
    std::fs::write(folder.join("daicho.yaml"), format!("store: {url}\nrules: {{plan-approval: off}}\n"))?;
    daicho(folder, "operator", &["init"])?;
    daicho(folder, "operator", &["run", "new", "Build"])?;
    for _ in 0..tasks {
        daicho(folder, "lead", &["task", "create", "Write", "--to", "worker1"])?;
    }
    let count = |(agent, words): &(&str, &[&str])| {
        let before = cluster.statements();
        daicho(folder, agent, words).map(|_| cluster.statements() - before)
    };
    COMMANDS.iter().map(count).collect()
}

pub fn run() -> Result<()> {
    let cluster = Cluster::new("log_statement = all\nfsync = off");
    let counts = SIZES.iter().map(|tasks| counts(&cluster, *tasks)).collect::<Result<Vec<_>>>()?;
    for (index, (_, words)) in COMMANDS.iter().enumerate() {
        let name = words[..if words[0] == "task" { 2 } else { 1 }].join(" ");
        let cells =
            SIZES.iter().zip(&counts).map(|(tasks, counts)| format!("{:>4} with {tasks} open tasks", counts[index]));
        println!("{:<42} {}", format!("queries of {name}"), Vec::from_iter(cells).join("   "));
    }
    Ok(())
}
