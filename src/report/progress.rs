//! The progress bar of a search. It shows only on a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::record::Row;
use crate::search::Observer;

pub struct Progress {
    bar: ProgressBar,
    rows: u64,
    /// The number of rows and the time that the search is expected to end at.
    total: Option<u64>,
    budget: Option<(Instant, Duration)>,
}

const STEPS: f64 = 1000.0;

impl Progress {
    pub fn new(total: Option<u64>, deadline: Option<Instant>, visible: bool) -> Progress {
        let bar = if visible { ProgressBar::new(STEPS as u64) } else { ProgressBar::hidden() };
        bar.set_style(
            ProgressStyle::with_template("{elapsed_precise} [{bar:30}] {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("=> "),
        );
        bar.set_message("running the original");
        bar.tick();
        let now = Instant::now();
        Progress {
            bar,
            rows: 0,
            total,
            budget: deadline.map(|deadline| (now, deadline.saturating_duration_since(now))),
        }
    }
}

impl Observer for Progress {
    fn row(&mut self, _: &Row, best: Option<f64>) {
        self.rows += 1;
        let by_rows = self.total.map_or(0.0, |total| self.rows as f64 / total as f64);
        let by_time = self.budget.map_or(0.0, |(start, budget)| start.elapsed().div_duration_f64(budget));
        self.bar.set_position((STEPS * by_rows.max(by_time).min(1.0)) as u64);
        self.bar.set_message(format!(
            "{} candidates{}",
            self.rows,
            best.map_or(String::new(), |best| format!(", best {best:.2}x"))
        ));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
