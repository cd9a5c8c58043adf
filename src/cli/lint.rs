//! `fastlit lint`: prints the checks that never run.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::options::parse_params;
use crate::diagnostics::say;
use crate::engine::Engine;
use crate::lint::{Finding, find_tests, lint};
use crate::report::output::Output;
use crate::settings::Level;
use crate::settings::Settings;
use crate::text::counted;

#[derive(clap::Args)]
pub struct LintArgs {
    /// Test files or folders, as for a run; outside a suite, any file with a RUN line is a test
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Give configs a parameter
    #[arg(short = 'D', long = "param", value_name = "NAME=VAL")]
    params: Vec<String>,
    /// Look for NAME.cfg and NAME.yaml in place of lit.cfg and lit.yaml
    #[arg(long, value_name = "NAME", default_value = "lit")]
    config_prefix: String,
    /// Take the config map and built-in parameters from a build's llvm-lit script
    #[arg(long, value_name = "FILE")]
    llvm_lit: Option<PathBuf>,
}

pub fn run(args: &LintArgs, out: &mut Output) -> Result<u8> {
    let engine = Arc::new(Engine::new(Settings {
        program_name: "fastlit".into(),
        params: parse_params(&args.params),
        config_prefix: args.config_prefix.clone(),
        llvm_lit: args.llvm_lit.as_ref().map(std::path::absolute).transpose()?,
        diagnostic_level: Level::Warning,
        order: "lexical".into(),
        jobs: 1,
        ..Settings::default()
    }));
    let tests = find_tests(&engine, &args.paths)?;
    let findings = lint(&tests)?;
    let cwd = dunce::canonicalize(".")?;
    for Finding { file, line, message } in &findings {
        let message = message.replace(char::is_control, " ");
        writeln!(out, "{}:{line}: {message}", file.strip_prefix(&cwd).unwrap_or(file).display());
    }
    out.flush();
    say(format_args!("{} in {}", counted(findings.len(), "finding"), counted(tests.len(), "test")));
    Ok(if engine.diagnostics.errors() > 0 { 2 } else { (!findings.is_empty()).into() })
}
