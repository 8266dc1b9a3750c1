//! The end of a search: the finalists against the original, then the winner in the real program.

use std::time::{Duration, Instant};

use super::Driver;
use crate::codegen::Generated;
use crate::diagnostic::Result;
use crate::front::Program;
use crate::measure::{Effort, Setup, Timing, compare_programs, interrupted};

/// A winner must be at least this many times better than the original.
const MARGIN: f64 = 1.03;
/// A leader within this factor of the original may only have met the machine at a slow time.
const DOUBT: f64 = 1.3;
/// Rounds stop at this number, or once they have taken this long.
const MOST_ROUNDS: usize = 7;
const ENOUGH: Duration = Duration::from_secs(2);
/// A winner this far ahead of an original that takes this long is not a matter of noise.
const CLEAR_LEAD: f64 = 1.5;
const LONG_RUN: f64 = 1.0;

#[derive(Clone, Debug)]
pub struct Finish {
    /// The winner's steps. `None` if nothing clearly beats the original.
    pub steps: Option<String>,
    pub baseline_seconds: f64,
    /// The winner's seconds, or the original's if there is none.
    pub best_seconds: f64,
    /// The two values of the minimised event, if that is not time.
    pub counts: Option<[f64; 2]>,
    /// Whether the figures come from the real program.
    pub confirmed: bool,
}

/// Times the original and the finalists in turn, and returns the best one's position and both timings.
/// If they were only `screened`, their results are checked too.
fn retime(driver: &mut Driver, codes: &[Generated], lead: f64, screened: bool) -> Result<Option<(usize, [Timing; 2])>> {
    let built = driver.bench.compile(&codes.iter().collect::<Vec<_>>(), Duration::from_secs(300))?;
    let baseline = driver.bench.baseline.clone();
    let settled = lead > CLEAR_LEAD && baseline.seconds() > LONG_RUN;
    let mut contenders: Vec<_> = [(!settled).then(|| driver.bench.original.clone())]
        .into_iter()
        .chain(built.into_iter().map(Result::ok))
        .collect();
    let effort = Effort { repeats: None, cut_off: 10.0 * baseline.seconds() + 1.0, hopeless: f64::INFINITY };
    let (start, mut best) = (Instant::now(), vec![None::<Timing>; contenders.len()]);
    for round in (0..MOST_ROUNDS).take_while(|&round| round == 0 || start.elapsed() < ENOUGH) {
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            let Some(candidate) = contender else { continue };
            let Some(timing) = driver.bench.retime(candidate, &effort, screened && round == 0)? else {
                (*contender, *best) = (None, None);
                continue;
            };
            *best =
                best.take().into_iter().chain([timing]).min_by(|a, b| score(driver, a).total_cmp(&score(driver, b)));
        }
    }
    let original = best.remove(0).unwrap_or(baseline);
    let timed = best.into_iter().enumerate().filter_map(|(at, timing)| Some((at, timing?)));
    Ok(timed
        .min_by(|a, b| score(driver, &a.1).total_cmp(&score(driver, &b.1)))
        .map(|(at, timing)| (at, [original, timing])))
}

fn score(driver: &Driver, timing: &Timing) -> f64 {
    driver.score(timing).unwrap_or(f64::INFINITY)
}

/// After Ctrl-C nothing more is timed, and the search's own figures stand.
pub fn finish(driver: &mut Driver, program: &Program, setup: &Setup) -> Result<Finish> {
    let (to_beat, screened) = (score(driver, &driver.bench.baseline), driver.bench.screened.is_some());
    driver.bench.end_screening()?;
    let (baseline, finalists) = (driver.bench.baseline.clone(), driver.finalists.entries.clone());
    let unchanged = |seconds| Finish {
        steps: None,
        baseline_seconds: seconds,
        best_seconds: seconds,
        counts: None,
        confirmed: false,
    };
    let Some(leader) = finalists.first().filter(|leader| leader.0 * driver.pace.factor < DOUBT * to_beat) else {
        return Ok(unchanged(baseline.seconds()));
    };
    let lead = to_beat / (leader.0 * driver.pace.factor);
    let as_searched = Finish {
        steps: Some(leader.1.clone()),
        best_seconds: baseline.seconds() / lead,
        ..unchanged(baseline.seconds())
    };
    let as_searched = if lead > MARGIN { as_searched } else { unchanged(baseline.seconds()) };
    let close = finalists.iter().filter(|finalist| finalist.0 < 1.15 * leader.0 && !interrupted());
    let codes = close.map(|finalist| Driver::code(&driver.region, &finalist.1)).collect::<Result<Vec<_>>>()?;
    let retimed = if interrupted() { None } else { retime(driver, &codes, lead, screened)? };
    if interrupted() {
        return Ok(as_searched);
    }
    let Some((at, timings)) = retimed else { return Ok(unchanged(baseline.seconds())) };
    let (scores, mut seconds) =
        (timings.each_ref().map(|timing| score(driver, timing)), timings.map(|timing| timing.seconds()));
    if scores[0] < MARGIN * scores[1] {
        return Ok(unchanged(seconds[0]));
    }
    let plan = crate::recipe::plan(&driver.region, &finalists[at].1)?;
    let real = match compare_programs(program, plan.region.scop(), &codes[at], setup) {
        Err(_) if interrupted() => None,
        real => real?.filter(|_| setup.metric.is_none()),
    };
    // A region of a few microseconds, run once with cold caches, says more about the machine than the loops.
    let real = real
        .map(|samples| samples.map(|samples| Timing { samples, counts: Vec::new() }.seconds()))
        .filter(|_| seconds[0] > 1e-4);
    seconds = real.unwrap_or(seconds);
    if real.is_some() && seconds[0] < MARGIN * seconds[1] {
        return Ok(Finish { confirmed: true, ..unchanged(seconds[0]) });
    }
    let (steps, counts) = (Some(finalists[at].1.clone()), setup.metric.map(|_| scores));
    Ok(Finish { steps, baseline_seconds: seconds[0], best_seconds: seconds[1], counts, confirmed: real.is_some() })
}
