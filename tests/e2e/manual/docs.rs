//! The manual against the code.

use daicho_journal::Fact;
use daicho_projections::Rule;
use std::fs;
use std::path::{Path, PathBuf};
use strum::VariantArray;

pub fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let paths = paths.chain(["README.md", "README.ja.md"].map(|name| root.join(name)));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_kind_and_every_rule_is_described() {
    let format = include_str!("../../../docs/journal-format.md");
    for kind in Fact::KINDS {
        assert!(format.contains(&format!("`{kind}`")), "{kind}");
    }
    let pages = pages();
    for rule in Rule::VARIANTS {
        assert!(pages.iter().any(|(_, text)| text.contains(&format!("`{rule}`"))), "{rule}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?}: {link}");
            let target = fs::read_to_string(target).unwrap_or_default();
            let mut anchors = target.lines().filter(|line| line.starts_with('#')).map(|line| {
                let words = line.replace(|c: char| !c.is_alphanumeric() && c != ' ' && c != '-', "");
                words.trim().to_lowercase().replace(' ', "-")
            });
            assert!(anchor.is_empty() || anchors.any(|heading| heading == anchor), "{page:?}: {link}");
        }
    }
}
