//! Random regexes, each with a text that it is likely to match.

use fastrand::Rng;

/// A pattern or a part of one, and a text for it.
#[derive(Default)]
pub struct Sampled {
    pub pattern: String,
    pub sample: String,
}

impl Sampled {
    pub fn new(pattern: impl Into<String>, sample: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), sample: sample.into() }
    }

    pub fn push(&mut self, other: Self) {
        self.pattern += &other.pattern;
        self.sample += &other.sample;
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Each with some bytes that it matches. They overlap a lot, so that a match can be divided in
/// many ways.
const ATOMS: &[(&str, &str)] = &[
    ("a", "a"),
    ("a", "a"),
    ("b", "b"),
    ("b", "b"),
    ("c", "c"),
    ("B", "B"),
    ("1", "1"),
    (" ", " "),
    (".", "ab1 c"),
    (".", "a,b"),
    ("\\.", "."),
    ("\\d", "d"),
    ("\\{", "{"),
    ("[ab]", "ab"),
    ("[a-c]", "abc"),
    ("[^a]", "bc1 "),
    ("[^ ,]", "ab1"),
    ("[0-9]", "012"),
    ("[A-Z_]", "AB_"),
    ("[]a-]", "]a-"),
    ("[[:alnum:]]", "a1B"),
    ("[[:space:]]", " \n"),
    ("[[:punct:][.space.]]", ", "),
];

pub fn regex(rng: &mut Rng, depth: usize) -> Sampled {
    let mut whole = sequence(rng, depth);
    while depth > 0 && rng.u8(..4) == 0 {
        let branch = sequence(rng, depth);
        whole.pattern = format!("{}|{}", whole.pattern, branch.pattern);
        if rng.bool() {
            whole.sample = branch.sample;
        }
    }
    whole
}

fn sequence(rng: &mut Rng, depth: usize) -> Sampled {
    let mut sequence = Sampled::default();
    for _ in 0..rng.usize(1..4) {
        sequence.push(element(rng, depth));
    }
    sequence
}

fn element(rng: &mut Rng, depth: usize) -> Sampled {
    let (atom, samples) = match rng.u8(..40) {
        0 => return Sampled::new(pick(rng, &["^", "$", "$", "[[:<:]]", "[[:>:]]", "()"]), ""),
        1..10 if depth > 0 => {
            let inside = regex(rng, depth - 1);
            let again = if rng.u8(..30) == 0 { "\\1" } else { "" };
            (format!("({}){again}", inside.pattern), vec![inside.sample])
        }
        _ => {
            let (atom, members) = pick(rng, ATOMS);
            (atom.to_owned(), members.chars().map(String::from).collect())
        }
    };
    let (suffix, min, max) = match rng.u8(..16) {
        0..3 => ("*", 0, 3),
        3..6 => ("+", 1, 3),
        6 | 7 => ("?", 0, 1),
        // The group keeps the brace away from one that ends the block.
        8 => pick(rng, &[("{2}()", 2, 2), ("{1,3}()", 1, 3), ("{0,2}()", 0, 2), ("{2,}()", 2, 4)]),
        _ => ("", 1, 1),
    };
    let sample: String =
        (0..rng.usize(min..=max)).map(|_| &*samples[rng.usize(..samples.len())]).collect();
    Sampled::new(atom + suffix, sample)
}
