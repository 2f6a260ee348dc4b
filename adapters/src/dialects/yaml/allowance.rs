//! What one file may grow to in memory, however it is read.

pub(super) const MAX_DEPTH: usize = 64;
pub(crate) const MAX_VALUES: usize = 1_000_000;
const MAX_COPIES: usize = 8 << 20;

pub(super) struct Allowance {
    values: usize,
    /// Bytes for what anchors and aliases copy, counting a node as 32 and its text, and for keys that are collections.
    copies: usize,
    /// A limit has been passed, so nothing of the file is to be used.
    pub exceeded: bool,
}

impl Allowance {
    pub fn for_file() -> Allowance {
        Allowance { values: MAX_VALUES, copies: MAX_COPIES, exceeded: false }
    }

    /// For one of the many values in a text that is not YAML as a whole.
    pub fn for_value(text: &str) -> Allowance {
        Allowance { copies: MAX_COPIES.min(64 + 4 * text.len()), ..Allowance::for_file() }
    }

    fn require(&mut self, holds: bool, cause: impl FnOnce() -> String) -> Result<(), String> {
        self.exceeded |= !holds;
        if holds { Ok(()) } else { Err(cause()) }
    }

    pub fn value(&mut self) -> Result<(), String> {
        self.require(self.values > 0, || format!("it has more than {MAX_VALUES} keys and values"))?;
        self.values -= 1;
        Ok(())
    }

    pub fn depth(&mut self, depth: usize) -> Result<(), String> {
        self.require(depth <= MAX_DEPTH, || format!("it is nested more than {MAX_DEPTH} levels deep"))
    }

    /// `what` is named in the error.
    pub fn copy(&mut self, bytes: usize, what: &str) -> Result<(), String> {
        self.require(bytes <= self.copies, || format!("its {what} expand too far"))?;
        self.copies -= bytes;
        Ok(())
    }
}
