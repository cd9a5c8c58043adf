//! `--progress-bar`: a live bar on a terminal, and lit's row of percentages elsewhere.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output::Output;
use crate::outcome::TestName;
use crate::select::Planned;

const LONGEST_SHOWN: usize = 3;
const LEAST_INTERVAL: Duration = Duration::from_millis(100);

pub struct Progress {
    estimate: Estimate,
    style: Style,
}

enum Style {
    Live {
        bar: ProgressBar,
        interval: Duration,
        drawn: Option<Instant>,
    },
    /// How many of the row's 50 columns are written; none while no row is open.
    Row(Option<usize>),
}

/// Judges what is left by how long each test took last time.
#[derive(Default)]
struct Estimate {
    seconds_done: f64,
    tests_done: usize,
    known_seconds_left: f64,
    known_left: usize,
    unknown_left: usize,
}

impl Estimate {
    fn fraction(&self) -> f64 {
        let known_seconds = self.seconds_done + self.known_seconds_left.max(0.0);
        let mean = known_seconds / (self.tests_done + self.known_left) as f64;
        let fraction = self.seconds_done / (known_seconds + mean * self.unknown_left as f64);
        match self.known_left + self.unknown_left {
            0 => 1.0,
            _ if fraction.is_finite() => fraction,
            _ => 0.0,
        }
    }
}

impl Progress {
    pub fn new(runs: &[Planned], result_count: usize, interval: Duration) -> Self {
        let known =
            runs.iter().map(|run| run.previous_seconds.abs()).filter(|seconds| *seconds > 0.0);
        let (known_left, known_seconds_left) = (known.clone().count(), known.sum());
        let estimate = Estimate {
            known_left,
            known_seconds_left,
            unknown_left: runs.len() - known_left,
            ..Estimate::default()
        };
        let target = ProgressDrawTarget::stdout();
        if !std::io::stdout().is_terminal() || target.is_hidden() {
            return Self { estimate, style: Style::Row(None) };
        }
        let template = ProgressStyle::with_template("[{bar:30.green}] {pos}/{len} {prefix}\n{msg}");
        let bar = ProgressBar::with_draw_target(Some(result_count as u64), target)
            .with_style(template.expect("the template is valid").progress_chars("=> "));
        Self {
            estimate,
            style: Style::Live { bar, interval: interval.max(LEAST_INTERVAL), drawn: None },
        }
    }

    pub fn count(&mut self, planned: &Planned, seconds: f64) {
        let estimate = &mut self.estimate;
        estimate.seconds_done += seconds;
        estimate.tests_done += 1;
        if planned.previous_seconds == 0.0 {
            estimate.unknown_left -= 1;
        } else {
            estimate.known_left -= 1;
            estimate.known_seconds_left -= planned.previous_seconds.abs();
        }
    }

    /// Extends the row of percentages, if that is the style.
    pub fn extend_row(&mut self, out: &mut Output) {
        const ROW: &str = " 0.. 10.. 20.. 30.. 40.. 50.. 60.. 70.. 80.. 90.. ";
        let Style::Row(columns) = &mut self.style else { return };
        if columns.is_none() {
            write!(out, "Testing: ");
        }
        let wanted = (self.estimate.fraction() * 50.0) as usize;
        // A number's two digits come together.
        let wanted = (wanted + usize::from(wanted % 5 == 1)).clamp(columns.unwrap_or(0), ROW.len());
        write!(out, "{}", &ROW[columns.unwrap_or(0)..wanted]);
        *columns = Some(wanted);
    }

    /// Redraws the live bar, if that is the style.
    pub fn draw(
        &mut self,
        done: usize,
        failed: usize,
        running: &dyn Fn() -> Vec<(TestName, Instant)>,
    ) {
        let Style::Live { bar, interval, drawn } = &mut self.style else { return };
        if drawn.is_some_and(|drawn| drawn.elapsed() < *interval) {
            return;
        }
        *drawn = Some(Instant::now());
        let fraction = self.estimate.fraction();
        let left =
            Duration::try_from_secs_f64(bar.elapsed().as_secs_f64() * (1.0 - fraction) / fraction);
        let left = left.map(|left| format!(", {} left", HumanDuration(left))).unwrap_or_default();
        let mut running = running();
        running.sort_by_key(|(_, since)| *since);
        let longest = running
            .iter()
            .take(LONGEST_SHOWN)
            .map(|(name, since)| format!("{:>5}s {name}", since.elapsed().as_secs()));
        bar.set_position(done as u64);
        bar.set_prefix(format!("done, {failed} failed{left}"));
        bar.set_message(longest.collect::<Vec<_>>().join("\n"));
    }

    /// Prints whole lines without disturbing the bar.
    pub fn print(&mut self, out: &mut Output, print: impl FnOnce(&mut Output)) {
        match &self.style {
            Style::Live { bar, .. } => bar.suspend(|| {
                print(out);
                out.flush();
            }),
            Style::Row(_) => {
                self.clear(out);
                print(out);
            }
        }
    }

    pub fn clear(&mut self, out: &mut Output) {
        match &mut self.style {
            Style::Live { bar, .. } => bar.finish_and_clear(),
            Style::Row(columns) => columns.take().into_iter().for_each(|_| writeln!(out)),
        }
    }
}
