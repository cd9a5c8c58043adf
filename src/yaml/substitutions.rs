//! Substitutions in YAML are literal, and may use each other whatever their order in the file.

use indexmap::IndexMap;

use crate::suite::Substitution;

/// Sets `key`. Within the new value, the key itself stands for its previous value.
pub fn redefined(key: &str, value: &str, previous: Option<&String>) -> String {
    previous.map_or_else(|| value.into(), |previous| value.replace(key, previous))
}

/// Orders the rules so that one pass expands them all: each comes before the rules that its value
/// uses, and `%clangxx` before `%clang`. Otherwise the built-in `%s` would spoil a `%sycl_options`
/// that a later rule produces.
pub fn in_order(table: &IndexMap<String, String>) -> Vec<Substitution> {
    let keys: Vec<&str> = table.keys().map(String::as_str).collect();
    let precedes = |first: usize, second: usize| {
        first != second
            && !keys[second].contains(keys[first])
            && (keys[first].contains(keys[second]) || table[first].contains(keys[second]))
    };
    let all = 0..keys.len();
    let mut blockers: Vec<usize> = all
        .clone()
        .map(|rule| all.clone().filter(|&other| precedes(other, rule)).count())
        .collect();
    let mut waiting: Vec<usize> = all.collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        // In a cycle none is free; the recursion limit then fails the tests that use it.
        let rule =
            waiting.remove(waiting.iter().position(|&rule| blockers[rule] == 0).unwrap_or(0));
        waiting
            .iter()
            .filter(|&&other| precedes(rule, other))
            .for_each(|&other| blockers[other] -= 1);
        ordered.push(Substitution::literal(keys[rule], &table[rule]));
    }
    ordered
}
