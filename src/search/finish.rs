//! The end of a search: the finalists against the original, then the winner in the real program.

use std::time::{Duration, Instant};

use super::Driver;
use crate::codegen::Generated;
use crate::diagnostic::Result;
use crate::front::Program;
use crate::isl::scanning_within;
use crate::measure::{Candidate, Effort, Setup, Timing, compare_programs, in_turn};
use crate::os::interrupted;
use crate::record::Outcome;
use crate::stats;

/// A winner must be at least this many times better than the original.
const MARGIN: f64 = 1.03;
/// A leader within this factor of the original may only have met the machine at a slow time.
const DOUBT: f64 = 1.3;
/// Rounds stop at this number, or once they have taken both this long and this share of the search's time.
const MOST_ROUNDS: usize = 7;
const ENOUGH: f64 = 2.0;
const ENOUGH_SHARE: f64 = 0.05;
/// A winner this far ahead of an original that takes this long is not a matter of noise.
const CLEAR_LEAD: f64 = 1.5;
const LONG_RUN: f64 = 1.0;

/// The best finalist: its position, itself, and the original's timing and its own.
type Chosen = (usize, Candidate, [Timing; 2]);

fn patient(driver: &Driver) -> Effort {
    Effort { repeats: None, cut_off: 10.0 * driver.bench.baseline.seconds() + 1.0, hopeless: f64::INFINITY }
}

/// Times the original and the finalists in turn. If they were only `screened`, their results are checked too.
fn retime(driver: &mut Driver, codes: &[Generated], lead: f64, screened: bool) -> Result<Option<Chosen>> {
    let built = driver.bench.compile(&codes.iter().collect::<Vec<_>>(), Duration::from_secs(300))?;
    let baseline = driver.bench.baseline.clone();
    let settled = lead > CLEAR_LEAD && baseline.seconds() > LONG_RUN;
    let mut contenders: Vec<_> = [(!settled).then(|| driver.bench.original.clone())]
        .into_iter()
        .chain(built.into_iter().map(Result::ok))
        .collect();
    let (effort, enough) = (patient(driver), ENOUGH.max(ENOUGH_SHARE * driver.ledger.clock.elapsed()));
    let (start, mut best) = (Instant::now(), vec![None::<Timing>; contenders.len()]);
    for round in (0..MOST_ROUNDS).take_while(|&round| round == 0 || start.elapsed().as_secs_f64() < enough) {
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
        .and_then(|(at, timing)| Some((at, contenders[at + 1].take()?, [original, timing]))))
}

fn score(driver: &Driver, timing: &Timing) -> f64 {
    driver.ledger.score_of(timing.seconds(), &timing.counts).unwrap_or(f64::INFINITY)
}

fn unchanged(seconds: f64) -> Outcome {
    Outcome { baseline_seconds: seconds, best_seconds: seconds, speedup_interval: Some([1.0; 2]), ..Outcome::default() }
}

fn changed(steps: &str, [baseline_seconds, best_seconds]: [f64; 2]) -> Outcome {
    Outcome { changed: true, steps: steps.to_owned(), baseline_seconds, best_seconds, ..Outcome::default() }
}

/// The outcome of rounds in which the original and `steps` took these seconds. With `counts` it is those that decide.
fn verdict(steps: &str, rounds: Vec<[f64; 2]>, counts: Option<[f64; 2]>) -> Outcome {
    let [before, after] = [0, 1].map(|side| rounds.iter().map(|round| round[side]).collect::<Vec<_>>());
    let means = [&before, &after].map(|side| stats::geometric_mean(side));
    let is_faster = stats::least(&before) >= MARGIN * stats::least(&after) && means[0] > means[1];
    if counts.is_none() && !is_faster {
        return Outcome { rounds, ..unchanged(means[0]) };
    }
    Outcome { speedup_interval: stats::ratio_interval(&before, &after), rounds, counts, ..changed(steps, means) }
}

/// The final figures come from rounds of their own, since the luck that chose the winner would flatter it.
/// After Ctrl-C nothing more is timed, and the search's own figures stand.
pub fn finish(driver: &mut Driver, program: &Program, setup: &Setup) -> Result<Outcome> {
    driver.phase("checking the winner");
    let (to_beat, screened) = (score(driver, &driver.bench.baseline), !driver.bench.screened_at().is_empty());
    driver.bench.end_screening(driver.limits.repeats)?;
    let (baseline, finalists) = (driver.bench.baseline.seconds(), driver.finalists.entries.clone());
    let lead = |leader: &(f64, String)| to_beat / (leader.0 * driver.pace.factor);
    let Some((leader, lead)) = finalists.first().map(|own| (own, lead(own))).filter(|own| own.1 * DOUBT > 1.0) else {
        return Ok(unchanged(baseline));
    };
    let as_searched = if lead > MARGIN { changed(&leader.1, [baseline, baseline / lead]) } else { unchanged(baseline) };
    let mut confirm = || {
        let mut close: Vec<_> =
            finalists.iter().filter(|own| own.0 < 1.15 * leader.0).map(|own| own.1.clone()).collect();
        close.extend(driver.quickest.entries.first().map(|own| own.1.clone()).filter(|steps| !close.contains(steps)));
        let code = |steps: &str| scanning_within(Duration::MAX, || Driver::code(&driver.region, steps));
        let codes = close.iter().map(|steps| code(steps)).collect::<Result<Vec<_>>>()?;
        let Some((at, winner, timings)) = retime(driver, &codes, lead, screened)? else {
            return Ok(unchanged(baseline));
        };
        let (steps, scores) = (&close[at], timings.each_ref().map(|timing| score(driver, timing)));
        if scores[0] < MARGIN * scores[1] {
            return Ok(unchanged(timings[0].seconds()));
        }
        let plan = crate::recipe::plan(&driver.region, steps)?;
        // A region of a few microseconds, run once with cold caches, says more about the machine than the loops.
        let real = compare_programs(program, plan.region.scop(), &codes[at], setup)?;
        if let Some(rounds) = real.filter(|_| setup.metric.is_none() && timings[0].seconds() > 1e-4) {
            return Ok(Outcome { timed_in_real_program: true, ..verdict(steps, rounds, None) });
        }
        let (sides, effort) = ([driver.bench.original.clone(), winner], patient(driver));
        let rounds = in_turn(|side| Ok(driver.bench.retime(&sides[side], &effort, false)?.map(|own| own.seconds())))?;
        Ok(rounds.map_or(unchanged(baseline), |rounds| verdict(steps, rounds, setup.metric.map(|_| scores))))
    };
    let confirmed = (!interrupted()).then(&mut confirm);
    confirmed.filter(|_| !interrupted()).unwrap_or(Ok(as_searched))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_winner_must_lead_at_best_and_on_average() {
        let won = verdict("steps", vec![[4.0, 1.0], [9.0, 4.0], [6.0, 2.0]], None);
        assert!(won.changed && (won.baseline_seconds / won.best_seconds - 3.0).abs() < 1e-9);
        assert!(
            won.speedup_interval.is_some_and(|[low, high]| (1.4..1.5).contains(&low) && (6.1..6.2).contains(&high))
        );
        assert!(!verdict("steps", vec![[1.02, 1.0], [2.0, 1.0]], None).changed);
        assert!(!verdict("steps", vec![[1.1, 1.0], [1.1, 2.0]], None).changed);
    }
}
