use std::process::ExitCode;

fn main() -> ExitCode {
    fastlit::main(&std::env::args_os().collect::<Vec<_>>())
}
