//! The shape of this crate: no circle of imports, and records that know no decision and no rule.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, path::Path};

type Module = Vec<String>;

fn read_modules(folder: &Path, module: &Module, found: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let inner = [module.clone(), vec![name.clone()]].concat();
        match name.as_str() {
            "tests" | "lib" => {}
            _ if path.is_dir() => read_modules(&path, &inner, found),
            _ => {
                found.insert(if name == "mod" { module.clone() } else { inner }, fs::read_to_string(path).unwrap());
            }
        }
    }
}

/// For each module, the modules that its `crate::` and `super::` paths lead into.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut modules = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut modules);
    let longest_known = |mut path: Module| {
        while !modules.contains_key(&path) {
            assert!(path.pop().is_some(), "import from the module that defines it, not from the crate's root");
        }
        path
    };
    let of = |module: &Module, text: &str| {
        let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
        let mut found = BTreeSet::new();
        for (start, base) in [("crate::", &module[..0]), ("super::", &module[..module.len() - 1])] {
            for rest in code.split(start).skip(1) {
                let (stem, rest) =
                    rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap());
                let group = rest.strip_prefix('{').map_or("", |group| group.split('}').next().unwrap());
                for name in group.split(',') {
                    let words = stem.split("::").chain(name.trim().split("::")).filter(|word| !word.is_empty());
                    found.insert(longest_known(base.iter().cloned().chain(words.map(String::from)).collect()));
                }
            }
        }
        found
    };
    modules.iter().map(|(module, text)| (module.clone(), of(module, text))).collect()
}

/// The modules that are left when those that import nothing more are taken away, again and again.
fn in_circles(mut graph: BTreeMap<Module, BTreeSet<Module>>) -> Vec<Module> {
    while let Some(leaf) =
        graph.iter().find(|(_, imports)| imports.iter().all(|it| !graph.contains_key(it))).map(|(it, _)| it.clone())
    {
        graph.remove(&leaf);
    }
    graph.into_keys().collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let imports = imports();
    assert!(imports.values().map(BTreeSet::len).sum::<usize>() > 100);
    // Files, then folders with all that is in them. A module and its own children may know each other.
    for depth in [usize::MAX, 2, 1] {
        let cut = |module: &Module| module[..depth.min(module.len())].to_vec();
        let mut graph: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
        for (from, to) in imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (cut(from), cut(to)))) {
            if !from.starts_with(&to) && !to.starts_with(&from) {
                graph.entry(from).or_default().insert(to);
            }
        }
        assert_eq!(in_circles(graph), Vec::<Module>::new());
    }
}

#[test]
fn a_module_that_folds_imports_no_decision_and_no_rule() {
    let mut modules = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut modules);
    let keeps_records = |module: &Module| modules[module].contains("impl Stored for");
    let decides = |module: &&Module| {
        module.iter().any(|name| ["decisions", "rules", "reactions", "context"].contains(&name.as_str()))
    };
    for (module, imports) in imports().iter().filter(|(module, _)| keeps_records(module)) {
        assert_eq!(imports.iter().find(decides), None, "{module:?}");
    }
}
