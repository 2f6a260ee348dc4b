//! What is wrong at one place in a file.

use daicho_projections::work::warnings;

/// So many findings are kept of one file. A line of four bytes can earn several, of a few hundred bytes each.
pub(super) const MOST_FINDINGS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FindingKind {
    YamlSyntax,
    /// git's marks of a conflict are in it.
    Conflict,
    SeveralDocuments,
    /// An unquoted text is followed by a comment, which may be meant as a part of it.
    CommentInText {
        is_kept: bool,
    },
    /// The file says something that does not fit. This is the code of the warning.
    Content(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: FindingKind,
    pub line: u32,
    pub column: u32,
    pub cause: String,
}

impl Finding {
    /// About a whole line.
    pub(super) fn new(code: &'static str, line: u32, cause: impl Into<String>) -> Finding {
        Finding { kind: FindingKind::Content(code), line: line.max(1), column: 1, cause: cause.into() }
    }

    /// Adds it, unless there are [`MOST_FINDINGS`] already.
    pub(super) fn add_to(self, findings: &mut Vec<Finding>) {
        findings.extend((findings.len() < MOST_FINDINGS).then_some(self));
    }

    /// The code of the warning that it raises.
    pub fn code(&self) -> &'static str {
        match self.kind {
            FindingKind::Content(code) => code,
            _ => warnings::SCHEMA_MISMATCH,
        }
    }
}

impl From<Finding> for warnings::Finding {
    fn from(finding: Finding) -> warnings::Finding {
        warnings::Finding { code: finding.code(), line: finding.line, column: finding.column, cause: finding.cause }
    }
}
