//! List files.
#![no_main]

use fastlit::select::lists::List;
use fastlit::suite::ListKind;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = List::parse("list".as_ref(), text, ListKind::XFail);
});
