//! The output of `tmux capture-pane -e` as rows of characters, with the two attributes that tell a placeholder.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use unicode_width::UnicodeWidthChar;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cell {
    pub glyph: char,
    pub dim: bool,
    pub reverse: bool,
}

#[derive(Debug, Default)]
pub(super) struct Row {
    pub text: String,
    pub cells: Vec<Cell>,
}

impl Row {
    fn trim_end(&mut self) {
        self.text.truncate(self.text.trim_end().len());
        self.cells.truncate(self.text.chars().count());
    }

    /// Drops whatever stands to the right of the first `columns`.
    pub fn crop(&mut self, columns: usize) {
        let mut used = 0;
        let beyond = self.text.char_indices().find(|(_, glyph)| {
            used += glyph.width().unwrap_or_default();
            used > columns
        });
        self.text.truncate(beyond.map_or(self.text.len(), |(at, _)| at));
        self.trim_end();
    }
}

#[derive(Default)]
struct Grid {
    rows: Vec<Row>,
    row: Row,
    pen: Cell,
}

impl Grid {
    fn end_row(&mut self) {
        let mut row = std::mem::take(&mut self.row);
        row.trim_end();
        self.rows.push(row);
    }
}

impl Perform for Grid {
    fn print(&mut self, glyph: char) {
        self.row.text.push(glyph);
        self.row.cells.push(Cell { glyph, ..self.pen });
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.end_row(),
            b'\t' => self.print(' '),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        let mut params = params.iter().filter(|_| action == b'm');
        while let Some(param) = params.next() {
            match param {
                [0] => self.pen = Cell::default(),
                [code @ (2 | 22)] => self.pen.dim = *code == 2,
                [code @ (7 | 27)] => self.pen.reverse = *code == 7,
                // The numbers of a colour are not attributes.
                [38 | 48 | 58] => {
                    let last = if params.next() == Some(&[2]) { 2 } else { 0 };
                    params.nth(last);
                }
                _ => {}
            }
        }
    }
}

pub(super) fn rows(capture: &str) -> Vec<Row> {
    let (mut parser, mut grid) = (Parser::<DefaultCharAccumulator>::new(), Grid::default());
    capture.bytes().for_each(|byte| parser.advance(&mut grid, byte));
    grid.end_row();
    grid.rows
}
