//! Directives, feature expressions, `%if` and substitutions.
#![no_main]

use fastlit::parsers::{Expander, Script, TestPaths};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    let Ok(script) = Script::parse(source, false) else { return };
    let features = ["apple".to_owned()].into();
    script.conditions().for_each(|condition| _ = condition.expression.holds(&features));
    let paths = TestPaths::new("/source/a.test".into(), "/build/a.test".as_ref(), false);
    let expander = Expander::new([], Some(&paths), Some(3)).expect("no pattern is given");
    let _ = expander.expand_script(&script.steps, &features);
});
