//! Substitutions' patterns. The input is a pattern, a replacement and a text, a line each.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let [source, replacement, text] = input.splitn(3, '\n').collect::<Vec<_>>()[..]
        && let Ok(pattern) = fastlit::parsers::Pattern::get(source)
    {
        let _ = pattern.replace_all(text, replacement, true);
    }
});
