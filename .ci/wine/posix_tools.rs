//! The few POSIX programs that the shell cases run, for Wine. It acts as the one it is named after.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

fn main() -> ExitCode {
    let words: Vec<String> = env::args().collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    ExitCode::from(u8::from(!run(&stem(words[0]), &words[1..])))
}

fn stem(path: &str) -> String {
    Path::new(path).file_stem().unwrap().to_string_lossy().into_owned()
}

fn run(name: &str, args: &[&str]) -> bool {
    match (name, args) {
        ("true", _) => {}
        ("false", _) => return false,
        ("echo", _) => println!("{}", args.join(" ")),
        ("touch", _) => return args.iter().all(|path| fs::write(path, "").is_ok()),
        ("printenv", []) => env::vars().for_each(|(name, value)| println!("{name}={value}")),
        ("printenv", [name]) => return env::var(name).map(|value| println!("{value}")).is_ok(),
        ("test", ["!", rest @ ..]) => return !run(name, rest),
        ("test", ["-e", path]) => return Path::new(path).exists(),
        ("test", ["-s", path]) => return fs::metadata(path).is_ok_and(|found| found.len() > 0),
        ("test", [left, "=", right]) => return left == right,
        // The scripts in the cases' Inputs folder.
        ("sh", [script, rest @ ..]) => return run(&stem(script), rest),
        ("args", _) => println!("{}", args.iter().map(|arg| format!("<{arg}>")).collect::<String>()),
        ("both", _) => {
            println!("to-out");
            eprintln!("to-err");
        }
        ("die", _) => std::process::abort(),
        _ => panic!("not a portable command: {name} {args:?}"),
    }
    true
}
