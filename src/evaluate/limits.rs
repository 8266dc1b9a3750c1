//! When a search has to stop.

use std::time::{Duration, Instant};

/// The time that a run has taken, before and since it was last resumed.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// When this process took the run up, and the seconds that it had taken until then.
    pub start: Instant,
    pub before: f64,
}

impl Clock {
    pub fn elapsed(self) -> f64 {
        self.before + self.start.elapsed().as_secs_f64()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub deadline: Option<Instant>,
    pub candidates: Option<usize>,
    pub repeats: Option<usize>,
    /// Whether only the winner matters, so that a clearly slower candidate is cut off at once.
    pub impatient: bool,
    /// Whether scores steer the search, and so are corrected for the machine's drift.
    pub steered: bool,
}

impl Limits {
    pub fn time_left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }
}
