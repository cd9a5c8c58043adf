//! Divides tests among shards so that each takes about as long.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The shard, from 0, of each test. `seconds` are as `times::previous` gives them.
///
/// The longest test left goes to the shard with the least to do, so no shard exceeds the best
/// possible by more than its shortest test. Equal input gives equal output on every machine.
pub fn assign(seconds: &[f64], shard_count: usize) -> Vec<usize> {
    let micros: Vec<u128> =
        seconds.iter().map(|seconds| u128::from((seconds.abs() * 1e6).ceil() as u64)).collect();
    let known = micros.iter().filter(|micros| **micros > 0).count() as u128;
    let mean = micros.iter().sum::<u128>().checked_div(known).unwrap_or(1);
    let weight = |test: usize| if micros[test] > 0 { micros[test] } else { mean };

    let mut longest_first: Vec<usize> = (0..seconds.len()).collect();
    longest_first.sort_by_key(|&test| Reverse(weight(test)));
    let mut loads: BinaryHeap<Reverse<(u128, usize)>> =
        (0..shard_count.min(seconds.len())).map(|shard| Reverse((0, shard))).collect();
    let mut shards = vec![0; seconds.len()];
    for test in longest_first {
        if let Some(mut lightest) = loads.peek_mut() {
            let Reverse((load, shard)) = &mut *lightest;
            *load += weight(test);
            shards[test] = *shard;
        }
    }
    shards
}
