//! FileCheck's patterns and regexes. The input is a check file, a NUL, and the text to check.
#![no_main]

use filecheck::{CheckFile, Options};

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let Some((checks, text)) = input.split_once('\0')
        && let Ok(file) = CheckFile::parse("checks", checks, &Options::default())
        && let Ok(report) = file.check("text", text)
    {
        let _ = report.to_string();
    }
});
