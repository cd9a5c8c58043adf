//! `--time-tests`: the slowest tests and a histogram, laid out as lit's are.

use super::output::Output;
use crate::outcome::TestResult;

const BAR_WIDTH: usize = 40;

pub fn print(out: &mut Output, results: &[&TestResult], slowest_count: usize) {
    let timed = results.iter().filter_map(|result| {
        Some((result.seconds().filter(|seconds| *seconds > 0.0)?, &result.name))
    });
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by(|a, b| b.0.total_cmp(&a.0));
    let Some(&(longest, _)) = timed.first() else { return };
    let (total, rule) = (timed.len(), "-".repeat(BAR_WIDTH + 34));

    writeln!(out, "Slowest Tests ({} of {total}):\n{rule}", slowest_count.min(total));
    timed
        .iter()
        .take(slowest_count)
        .for_each(|(seconds, name)| writeln!(out, "{seconds:.2}s: {name}"));

    let magnitude = longest.log10().ceil() as i32;
    let round_steps = (0..).flat_map(|smaller| {
        [5.0, 2.0, 2.5, 1.0].map(|factor| factor * 10f64.powi(magnitude - smaller))
    });
    let mut choices = round_steps.map(|step| (step, (longest / step).ceil() as usize));
    let (step, bins) = choices.find(|(_, bins)| *bins > 10).unwrap_or((longest, 1));
    let mut counts = vec![0; bins];
    timed.iter().for_each(|(seconds, _)| {
        counts[((bins as f64 * seconds / longest) as usize).min(bins - 1)] += 1
    });

    let decimals = (3 - magnitude).max(0) as usize;
    let width = if decimals > 0 { 4 } else { magnitude as usize };
    let digits = (total as f64).log10().ceil() as usize;
    let headings = [("Range", width * 2 + 5), ("Percentage", BAR_WIDTH), ("Count", digits * 2 + 1)];
    let headings = headings.map(|(heading, width)| format!("[{heading:^width$}]"));
    writeln!(out, "\nTest Times ({total}):\n{rule}\n{}\n{rule}", headings.join(" :: "));
    for (bin, count) in counts.into_iter().enumerate().rev() {
        let (from, to) = (bin as f64 * step, (bin + 1) as f64 * step);
        let bar = "*".repeat(BAR_WIDTH * count / total);
        writeln!(
            out,
            "[{from:width$.decimals$}s,{to:width$.decimals$}s) :: [{bar:BAR_WIDTH$}] :: [{count:digits$}/{total:digits$}]"
        );
    }
    writeln!(out, "{rule}");
}
