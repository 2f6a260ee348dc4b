//! The rule book in memory.

mod budgets;
mod delivery;
mod graphs;
mod growth;
mod landing_rules;
mod playbook_rules;
mod questions;
mod reactions;
mod review_rules;
mod steps;
mod structure;
mod team_rules;
mod work_rules;

/// Declares the tests of rules, and lists them for the test that takes rows out of the table.
macro_rules! specs {
    ($($name:ident),* $(,)?) => {
        pub(super) const SPECS: &[fn()] = &[$($name),*];

        mod spec {
            $(#[test]
            fn $name() {
                super::$name();
            })*
        }
    };
}
use specs;

#[test]
fn taking_any_row_out_of_the_table_fails_a_test() {
    let specs = [
        landing_rules::SPECS,
        work_rules::SPECS,
        review_rules::SPECS,
        playbook_rules::SPECS,
        team_rules::SPECS,
        questions::SPECS,
        budgets::SPECS,
    ]
    .concat();
    let all_pass_without = |row: &usize| {
        steps::MISSING_ROW.set(Some(*row));
        specs.iter().all(|spec| std::panic::catch_unwind(spec).is_ok())
    };
    assert!(all_pass_without(&crate::rules::ROWS), "the tests have to pass with the whole table");
    assert_eq!((0..crate::rules::ROWS).filter(all_pass_without).collect::<Vec<_>>(), [0; 0], "rows that no test needs");
}
