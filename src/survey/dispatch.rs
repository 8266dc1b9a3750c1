//! Shares a region's sizes among the codes that have been on trial, so that its calls take the least time together.

use super::sizes::Bound;

/// Each test on a size doubles the ranges, and each range that has new loops has its own copy of them.
const DEPTH_LIMIT: usize = 3;
/// Another copy of generated code must save this share of the region's time.
const LEAST_SAVING: f64 = 0.04;
/// New loops must be this many times faster than the original to replace it.
const LEAD: f64 = 1.03;
/// Calls that new loops make this many times slower go back to the original, however little time they take, if there are
/// enough of them to show it. The smaller sizes do unless they gain, since the clock's own time hides a short call's loss.
const LOSS: f64 = 1.15;
const TELLING_CALLS: u64 = 8;

/// Calls of about the same sizes, and what they cost.
#[derive(Clone, Debug)]
pub struct Costs {
    /// The least and the greatest value of each parameter.
    pub ranges: Vec<[i64; 2]>,
    pub calls: u64,
    /// For each choice of code, of which the first is the original: the seconds of them all, and the share of them that pass
    /// its guard.
    pub seconds: Vec<f64>,
    pub passing: Vec<f64>,
}

/// A range of sizes, and its code.
#[derive(Debug)]
pub struct Range<'a> {
    pub bounds: Vec<Bound>,
    pub choice: usize,
    pub members: Vec<&'a Costs>,
}

fn total(members: &[&Costs], choice: usize) -> f64 {
    members.iter().map(|costs| costs.seconds[choice]).sum()
}

/// The best choice for them all, and its seconds, which count for more unless it is the original.
fn best(members: &[&Costs]) -> (usize, f64) {
    let handicapped = |choice| (choice, total(members, choice) * if choice == 0 { 1.0 } else { LEAD });
    let choices = 0..members.first().map_or(0, |costs| costs.seconds.len());
    choices.map(handicapped).min_by(|one, other| one.1.total_cmp(&other.1)).unwrap_or((0, 0.0))
}

/// The two sides of the test that saves the most, if it is worth making. The region takes `whole` seconds.
fn split<'a>(range: &Range<'a>, sizes: &[usize], whole: f64) -> Option<[Range<'a>; 2]> {
    let (choice, seconds) = best(&range.members);
    let is_spared = |side: &[&Costs], loss: f64| {
        let calls: u64 = side.iter().map(|costs| costs.calls).sum();
        calls >= TELLING_CALLS && choice != 0 && best(side).0 == 0 && total(side, choice) > loss * total(side, 0)
    };
    let mut found: Option<(f64, [Range; 2])> = None;
    for &size in sizes {
        let mut sorted = range.members.clone();
        sorted.sort_by_key(|costs| costs.ranges[size]);
        for at in 1..sorted.len() {
            let (below, above) = sorted.split_at(at);
            let top = below.iter().map(|costs| costs.ranges[size][1]).max()?;
            let bottom = above[0].ranges[size][0];
            let saving = seconds - best(below).1 - best(above).1;
            let is_worth_it = saving > LEAST_SAVING * whole || is_spared(below, 0.0) || is_spared(above, LOSS);
            if top >= bottom || !is_worth_it || found.as_ref().is_some_and(|(most, _)| saving <= *most) {
                continue;
            }
            // Sizes that were never seen go with the nearer side, by their ratio.
            let middle = ((top.max(0) as f64 * bottom as f64).sqrt() as i64).clamp(top, bottom - 1);
            let side = |members: &[&'a Costs], bound| Range {
                bounds: [&range.bounds[..], &[bound]].concat(),
                choice: best(members).0,
                members: members.to_vec(),
            };
            found = Some((
                saving,
                [side(below, Bound::AtMost(size, middle)), side(above, Bound::AtLeast(size, middle + 1))],
            ));
        }
    }
    found.map(|(_, sides)| sides)
}

/// Ranges that do not overlap and that cover all sizes. `sizes` are the positions of the parameters that may be tested.
pub fn ranges<'a>(all: &'a [Costs], sizes: &[usize]) -> Vec<Range<'a>> {
    let members: Vec<_> = all.iter().collect();
    let (choice, whole) = best(&members);
    let mut pending = vec![Range { bounds: Vec::new(), choice, members }];
    let mut ranges = Vec::new();
    while let Some(range) = pending.pop() {
        match split(&range, sizes, whole).filter(|_| range.bounds.len() < DEPTH_LIMIT) {
            Some(sides) => pending.extend(sides),
            None => ranges.push(range),
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For calls of one size each, with their number and the seconds of each choice.
    fn dispatch(calls: &[(i64, u64, [f64; 3])]) -> Vec<(Vec<Bound>, usize)> {
        let costs = |&(size, calls, seconds): &(i64, u64, [f64; 3])| Costs {
            ranges: vec![[7, 7], [size, size]],
            calls,
            seconds: seconds.into(),
            passing: vec![1.0; 3],
        };
        let all: Vec<_> = calls.iter().map(costs).collect();
        ranges(&all, &[0, 1]).into_iter().map(|range| (range.bounds, range.choice)).collect()
    }

    #[test]
    fn a_class_gets_its_own_code_only_where_that_pays() {
        let apart = dispatch(&[(1, 100, [5.0, 7.0, 2.0]), (100, 1, [10.0, 1.0, 3.0])]);
        assert_eq!(apart, [(vec![Bound::AtLeast(1, 11)], 1), (vec![Bound::AtMost(1, 10)], 2)]);
        assert_eq!(dispatch(&[(1, 100, [5.0, 2.02, 2.0]), (100, 1, [10.0, 1.0, 3.0])]), [(vec![], 1)]);
        assert_eq!(dispatch(&[(1, 100, [5.0, 4.9, 6.0])]), [(vec![], 0)]);
    }

    #[test]
    fn small_calls_that_lose_run_the_original_however_little_they_take() {
        let calls = |count| [(2, count, [1e-6, 3e-6, 3e-6]), (8, count, [1e-5, 9e-6, 1.0]), (900, 1, [9.0, 1.0, 2.0])];
        assert_eq!(dispatch(&calls(50)), [(vec![Bound::AtLeast(1, 5)], 1), (vec![Bound::AtMost(1, 4)], 0)]);
        assert_eq!(dispatch(&calls(2)), [(vec![], 1)]);
    }
}
