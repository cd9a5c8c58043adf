//! Holds each fast path to the plainest way of getting the same result.

use std::io::{self, Read};

use bstr::ByteSlice;
use fastrand::Rng;

use super::generator::generate;
use super::regexes::pick;
use crate::search::Tuning;
use crate::text::Text;

#[test]
fn every_way_of_searching_agrees_with_the_general_matcher() {
    const NEVER: usize = usize::MAX;
    let usual = Tuning::default();
    let general = Tuning { uses_shortcuts: false, nfa_steps: NEVER, indexed_group: NEVER, ..usual };
    let mut passes = 0;
    for seed in 0..1500 {
        let mut case = generate(seed);
        // These print every match and capture, and a dump would only repeat them.
        case.flags.extend(["-vv", "--dump-input=never"].map(String::from));
        let expected = case.run("FileCheck".as_ref(), general);
        passes += usize::from(expected.exit_code == 0);
        let other = match seed % 3 {
            0 => Tuning { chain_steps: seed as usize % 50, ..usual },
            1 => Tuning { indexed_group: 1, indexed_distance: 0, ..usual },
            _ => Tuning { nfa_steps: 0, ..general },
        };
        for tuning in [usual, other] {
            let actual = case.run("FileCheck".as_ref(), tuning);
            assert_eq!(
                (actual.exit_code, actual.stderr.as_bstr()),
                (expected.exit_code, expected.stderr.as_bstr()),
                "seed {seed}, {tuning:?}, {case:#?}",
            );
        }
    }
    assert!(passes > 350, "only {passes} cases pass");
}

/// Hands out a text in reads of random sizes, as a pipe does.
struct Trickle<'a>(&'a [u8], Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = pick(&mut self.1, &[1, 2, 70, usize::MAX]);
        let size = self.1.usize(1..=most).min(buffer.len());
        self.0.read(&mut buffer[..size])
    }
}

#[test]
fn canonical_form_by_blocks_is_that_by_bytes() {
    let mut rng = Rng::with_seed(1);
    for length in (0..600).chain([5000, 300_000]) {
        let alphabet =
            pick(&mut rng, &[&b" \t\r\nx"[..], b" x", b"\r\n", b" \nabcdefghijklmnopqrstuvwxyz"]);
        let raw: Vec<_> = (0..length).map(|_| pick(&mut rng, alphabet)).collect();
        for keep_blanks in [false, true] {
            let mut expected = raw.replace("\r\n", "\n");
            if !keep_blanks {
                expected = expected.replace("\t", " ");
                expected.dedup_by(|one, other| *one == b' ' && *other == b' ');
            }
            let actual =
                Text::read(&mut Trickle(&raw, rng.fork()), keep_blanks, &|| false).unwrap();
            assert_eq!(actual.as_bstr(), expected.as_bstr());
        }
    }
}
