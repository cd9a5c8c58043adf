use std::process::ExitCode;

fn main() -> ExitCode {
    fastlit::cli::main(&std::env::args_os().collect::<Vec<_>>())
}
