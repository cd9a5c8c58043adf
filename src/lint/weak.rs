//! Finds the places where LLVM's FileCheck, and so ours, checks less than it seems to.

use bstr::ByteSlice;
use filecheck::{Kind, directives};

use super::Remark;
use super::commands::FileCheckRun;

/// Each kind of remark is made once for a file, at its first place.
pub fn weaker_than_it_seems(text: &[u8], runs: &[&FileCheckRun]) -> Vec<Remark> {
    let known = || runs.iter().filter(|run| run.is_file_known).map(|run| &run.options);
    let with_implicit = known().filter(|options| !options.implicit_check_not.is_empty());
    let after_dags = with_implicit.filter_map(|options| {
        let all = directives(text, options);
        let from_first = all.iter().skip_while(|directive| directive.kind != Kind::Dag);
        let last = from_first.take_while(|directive| directive.kind == Kind::Dag).last()?;
        let message = format!(
            "--implicit-check-not is not applied among these {}-DAG matches, nor from them to the \
             next match",
            last.prefix
        );
        Some((last.line as u32, message))
    });

    let with_full_lines =
        known().filter(|options| options.match_full_lines && text.contains_str("{LITERAL"));
    let literals = with_full_lines.filter_map(|options| {
        let lines = Vec::from_iter(text.lines());
        let first = directives(text, options).into_iter().find(|directive| {
            let spelling = format!("{}{}{{LITERAL", directive.prefix, directive.kind.suffix());
            directive.kind != Kind::Not
                && lines.get(directive.line - 1).is_some_and(|line| line.contains_str(&spelling))
        })?;
        let message = "--match-full-lines is not applied to a {LITERAL} directive, which matches any \
                       part of a line";
        Some((first.line as u32, message.to_owned()))
    });
    after_dags.min().into_iter().chain(literals.min()).collect()
}
