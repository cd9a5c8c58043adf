//! The shell's parser. Nothing is run.
#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| {
    let _ = fastlit::parsers::parse_command(&fastlit::parsers::unmark(command));
});
