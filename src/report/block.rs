//! Prints findings as text.
//!
//! After a run these lines stand among lit's, which scripts and list files read. So each starts
//! with a label of ours and a colon, and none has a test's name in lit's `SUITE :: path` form.

use super::causes::Group;
use super::findings::Findings;
use super::output::Output;
use crate::text::counted;

/// How much is printed.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    groups: usize,
    tests_in_group: usize,
    names_in_list: usize,
    /// Words the command or option that prints the rest.
    for_more: &'a dyn Fn() -> String,
}

impl<'a> Extent<'a> {
    pub const REPORT: Self = Self {
        groups: usize::MAX,
        tests_in_group: 5,
        names_in_list: 20,
        for_more: &|| "--all".into(),
    };
    pub const ALL: Self =
        Self { tests_in_group: usize::MAX, names_in_list: usize::MAX, ..Self::REPORT };

    pub fn after_a_run(for_more: &'a dyn Fn() -> String) -> Self {
        Self { groups: 8, tests_in_group: 1, names_in_list: 20, for_more }
    }

    fn print_rest(self, out: &mut Output, total: usize, shown: usize, noun: &str) {
        if total > shown {
            let rest = counted(total - shown, &format!("more {noun}"));
            writeln!(out, "  not shown: {rest}; see {}", (self.for_more)());
        }
    }
}

pub fn print(out: &mut Output, findings: &Findings<'_>, extent: Extent<'_>) {
    if !findings.groups.is_empty() {
        writeln!(out, "\nWhy tests failed: {}", findings.headline());
        for group in findings.groups.iter().take(extent.groups) {
            print_group(out, group, extent);
        }
        extent.print_rest(out, findings.groups.len(), extent.groups, "cause");
        writeln!(out);
    }
    if !findings.unsteady.is_empty() {
        writeln!(out, "How often tests failed:");
        for test in findings.unsteady.iter().take(extent.names_in_list) {
            writeln!(out, "  {}: {}", test.how, test.test);
            for (count, cause) in &test.causes {
                writeln!(out, "    {}: {cause}", counted(*count, "time"));
            }
        }
        extent.print_rest(out, findings.unsteady.len(), extent.names_in_list, "test");
        writeln!(out);
    }
    for section in &findings.comparisons {
        writeln!(out, "{} ({}):", section.title, section.tests.len());
        section.tests.iter().take(extent.names_in_list).for_each(|test| writeln!(out, "  {test}"));
        extent.print_rest(out, section.tests.len(), extent.names_in_list, "test");
        writeln!(out);
    }
}

fn print_group(out: &mut Output, group: &Group<'_>, extent: Extent<'_>) {
    let count = group.failures.len();
    writeln!(out, "  {}: {}", counted(count, "test"), group.title());
    let mut field = |label: &str, value: Option<&str>| {
        value.inspect(|value| writeln!(out, "    {:9} {value}", format!("{label}:")));
    };
    if count > 1 {
        field("folders", group.folders().as_deref());
        field("variants", group.variants().as_deref());
    }
    for failure in group.failures.iter().take(extent.tests_in_group) {
        let label = if count > extent.tests_in_group { "example" } else { "test" };
        field(label, Some(&failure.whereabouts()));
        field("detail", failure.cause.particulars().as_deref());
    }
    if count > extent.tests_in_group && extent.tests_in_group > 1 {
        let rest = count - extent.tests_in_group;
        field("and", Some(&format!("{rest} more; see {}", (extent.for_more)())));
    }
    field("rerun", group.failures[0].rerun());
}
