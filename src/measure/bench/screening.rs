//! Moves a bench between the full number of sweeps and the fewer that a search screens with.

use super::{Bench, FOREVER, Timing, Tried};
use crate::diagnostic::Result;
use crate::measure::screen;
use crate::os::interrupted;

/// The state of a bench that runs fewer sweeps than the program does.
pub struct Screened {
    /// As in `steps=31`.
    pub size: String,
    /// The original's seconds at full size, scaled up from its first timing.
    full_seconds: f64,
}

impl<'a> Bench<'a> {
    /// The name of the parameter that counts sweeps, and its value in the program.
    fn sweeps(&self) -> Option<(&'a str, i64)> {
        let (at, name) = screen::sweeps(self.scop)?;
        Some((name, *self.parameters.get(at)?))
    }

    /// Times the original with the fewest sweeps, and at full size only if that will be quick.
    pub(super) fn time_briefly(&mut self, repeats: Option<usize>) -> Tried<()> {
        if let Some((name, full)) = self.sweeps()
            && let Some(fewest) = screen::fewer(full, f64::INFINITY)
        {
            let full_seconds = self
                .resize(Some(Screened::at(name, fewest, 0.0)), fewest, repeats)?
                .map(|()| self.baseline.seconds() * full as f64 / fewest as f64);
            match full_seconds {
                Ok(seconds) if screen::fewer(full, seconds).is_some() => {
                    self.screened = Some(Screened::at(name, fewest, seconds));
                    return Ok(Ok(()));
                }
                _ => return self.resize(None, 0, repeats),
            }
        }
        self.time_original(repeats)
    }

    /// Settles the sweeps of the search. `chosen` is the [`Screened::size`] of an earlier sitting, and is empty if
    /// that had the full size.
    pub fn begin_screening(&mut self, repeats: Option<usize>, chosen: Option<&str>) -> Result<()> {
        let Some((name, full)) = self.sweeps() else { return Ok(()) };
        let full_seconds = self.screened.as_ref().map_or(self.baseline.seconds(), |own| own.full_seconds);
        let count = match chosen {
            Some(chosen) => chosen.rsplit_once('=').and_then(|size| size.1.parse().ok()),
            None => screen::fewer(full, full_seconds),
        };
        let Some(count) = count else { return self.end_screening(repeats) };
        let wanted = Screened::at(name, count, full_seconds);
        if self.screened.as_ref().is_some_and(|own| own.size == wanted.size) {
            return Ok(());
        }
        self.resize(Some(wanted), count, repeats)?.or_else(|_| self.end_screening(repeats))
    }

    /// Times the original at full size. After Ctrl-C the estimate stands for it.
    pub fn end_screening(&mut self, repeats: Option<usize>) -> Result<()> {
        let Some(Screened { full_seconds, .. }) = self.screened.take() else { return Ok(()) };
        let timed = (!interrupted()).then(|| self.resize(None, 0, repeats));
        match timed.filter(|_| !interrupted()) {
            Some(timed) => timed?.map_err(|outcome| self.failure(outcome)),
            None => {
                self.baseline = Timing { samples: vec![full_seconds], counts: Vec::new() };
                Ok(())
            }
        }
    }

    /// Times the original anew with `count` sweeps, or with the program's own if that is 0.
    fn resize(&mut self, screened: Option<Screened>, count: i64, repeats: Option<usize>) -> Tried<()> {
        (self.screened, self.has_exact) = (screened, false);
        self.host.dismiss()?;
        heard!(self.host.ask(&format!("sweeps {count}"), FOREVER));
        self.time_original(repeats)
    }
}

impl Screened {
    fn at(name: &str, count: i64, full_seconds: f64) -> Screened {
        Screened { size: format!("{name}={count}"), full_seconds }
    }
}
