//! Wildcards, as Python's `glob` matches them.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::lexer::Word;

/// The sorted absolute paths that a word matches, or else the word itself.
pub fn expand(word: &Word, cwd: &Path) -> Vec<OsString> {
    let mut found = if word.is_glob { matching_paths(&word.text, cwd) } else { Vec::new() };
    if found.is_empty() {
        found.push(word.text.clone().into());
    }
    found
}

pub fn expand_all(words: &[Word], cwd: &Path) -> Vec<OsString> {
    words.iter().flat_map(|word| expand(word, cwd)).collect()
}

fn matching_paths(pattern: &str, cwd: &Path) -> Vec<OsString> {
    let mut paths = vec![cwd.to_owned()];
    for component in Path::new(pattern).components() {
        let part = component.as_os_str().to_string_lossy();
        if matches!(component, Component::Normal(_)) && part.contains(['*', '?', '[']) {
            paths = paths.iter().flat_map(|folder| matching_entries(folder, &part)).collect();
        } else {
            paths.iter_mut().for_each(|path| path.push(component));
        }
    }
    if pattern.ends_with(std::path::is_separator) {
        paths.iter_mut().for_each(|path| path.push(""));
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    let mut paths: Vec<OsString> = paths.into_iter().map(PathBuf::into_os_string).collect();
    paths.sort();
    paths
}

fn matching_entries(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let characters = |text: &str| -> Vec<char> {
        if cfg!(windows) { text.to_lowercase().chars().collect() } else { text.chars().collect() }
    };
    let pattern = characters(pattern);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let matching = entries.filter(|entry| {
        let name = characters(&entry.file_name().to_string_lossy());
        (name[0] != '.' || pattern[0] == '.') && matches(&pattern, &name)
    });
    matching.map(|entry| entry.path()).collect()
}

fn matches(mut pattern: &[char], mut name: &[char]) -> bool {
    let mut after_last_star = None;
    loop {
        match (pattern, name) {
            ([], []) => return true,
            (['*', rest @ ..], _) => {
                pattern = rest;
                after_last_star = Some((rest, name));
            }
            (_, [first, rest @ ..]) if let Some(after) = match_one(pattern, *first) => {
                (pattern, name) = (after, rest);
            }
            _ => {
                let Some((rest, [_, shorter @ ..])) = after_last_star else { return false };
                (pattern, name) = (rest, shorter);
                after_last_star = Some((rest, shorter));
            }
        }
    }
}

/// What is left of `pattern` if its first item matches `character`.
fn match_one(pattern: &[char], character: char) -> Option<&[char]> {
    let (first, rest) = pattern.split_first()?;
    let negated = rest.first() == Some(&'!');
    let set = &rest[usize::from(negated)..];
    let closing = || set.iter().skip(1).position(|member| *member == ']');
    if let Some(closing) = (*first == '[').then(closing).flatten() {
        return (set_contains(&set[..=closing], character) != negated).then(|| &set[closing + 2..]);
    }
    (*first == '?' || *first == character).then_some(rest)
}

fn set_contains(mut set: &[char], character: char) -> bool {
    while let Some(low) = set.first() {
        let (high, length) = if let [_, '-', high, ..] = set { (high, 3) } else { (low, 1) };
        if (*low..=*high).contains(&character) {
            return true;
        }
        set = &set[length..];
    }
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_as_fnmatch_does() {
        for (pattern, name, expected) in [
            ("a*b*c", "aXbXbXc", true),
            ("a*b", "aXbX", false),
            ("?", "é", true),
            ("[a-c]*", "bz", true),
            ("[!a-c]*", "bz", false),
            ("[]]*", "]", true),
            ("[a-]*", "-", true),
            ("[^a]*", "^", true),
            ("[a*", "[ab", true),
            ("{a,b}*", "a", false),
        ] {
            let [wanted, given] = [pattern, name].map(|text| text.chars().collect::<Vec<_>>());
            assert_eq!(super::matches(&wanted, &given), expected, "{pattern} on {name}");
        }
    }
}
