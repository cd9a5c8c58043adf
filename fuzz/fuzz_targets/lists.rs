//! List files.
#![no_main]

use fastlit::parsers::{List, ListKind};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = List::parse("list".as_ref(), text, ListKind::XFail);
});
