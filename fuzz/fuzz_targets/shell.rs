//! The shell's parser. Nothing is run.
#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| {
    let _ = fastlit::shell::parse(&fastlit::script::unmark(command));
});
