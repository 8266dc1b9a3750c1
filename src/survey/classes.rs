//! Divides the calls at one site into a few classes, each of which has sizes of one order.

use super::record::{Calls, SizeRange};
use super::recorder::Group;

/// Each class costs a search.
const CLASS_LIMIT: usize = 4;
/// A class is divided where the typical sizes of its two parts differ by this factor.
const DISTINCT_RATIO: f64 = 4.0;
/// What the recorder gives for a value that it cannot read.
const UNKNOWN: i64 = i64::MIN;

fn seconds(groups: &[&Group]) -> f64 {
    groups.iter().map(|group| group.original().seconds).sum()
}

/// The logarithm of a size, or of 1 if that is more.
fn scale(group: &Group, size: usize) -> f64 {
    (group.first[size].max(1) as f64).ln()
}

/// The mean of that, with each call weighted by its time.
fn typical(groups: &[&Group], size: usize) -> f64 {
    groups.iter().map(|group| group.original().seconds * scale(group, size)).sum::<f64>() / seconds(groups)
}

/// The best division by one size into parts that each take the `least` seconds, and how much of the variance of that size's
/// logarithm it explains.
fn division<'a>(groups: &[&'a Group], sizes: &[usize], least: f64) -> Option<(f64, [Vec<&'a Group>; 2])> {
    let mut best: Option<(f64, [Vec<&Group>; 2])> = None;
    for &size in sizes {
        let mut sorted = groups.to_vec();
        sorted.sort_by_key(|group| group.first[size]);
        for at in (1..sorted.len()).filter(|&at| sorted[at - 1].ranges[size][1] < sorted[at].ranges[size][0]) {
            let (below, above) = sorted.split_at(at);
            let gap = typical(above, size) - typical(below, size);
            let explained = gap * gap / (1.0 / seconds(below) + 1.0 / seconds(above));
            let is_distinct = gap >= DISTINCT_RATIO.ln() - 1e-9 && seconds(below).min(seconds(above)) >= least;
            if is_distinct && best.as_ref().is_none_or(|(most, _)| explained > *most) {
                best = Some((explained, [below.to_vec(), above.to_vec()]));
            }
        }
    }
    best
}

/// The classes, the costliest first. `sizes` are the positions of the values that matter, and a class has at least
/// `least_share` of the time.
pub fn divide<'a>(groups: &[&'a Group], sizes: &[usize], least_share: f64) -> Vec<Vec<&'a Group>> {
    let least = least_share * seconds(groups);
    let mut classes = Vec::from_iter((!groups.is_empty()).then(|| groups.to_vec()));
    while classes.len() < CLASS_LIMIT {
        let divisions = classes.iter().enumerate().filter_map(|(at, class)| Some((at, division(class, sizes, least)?)));
        let Some((at, (_, parts))) = divisions.max_by(|one, other| one.1.0.total_cmp(&other.1.0)) else { break };
        classes.splice(at..=at, parts);
    }
    classes.sort_by(|one, other| seconds(other).total_cmp(&seconds(one)));
    classes
}

/// The group whose sizes are nearest to the class's typical ones. Of groups as near, it is the one that the program comes
/// to first.
pub fn representative<'a>(class: &[&'a Group], sizes: &[usize]) -> Option<&'a Group> {
    let centre: Vec<_> = sizes.iter().map(|&size| (size, typical(class, size))).collect();
    let remoteness = |group: &Group| centre.iter().map(|&(size, mean)| (scale(group, size) - mean).abs()).sum::<f64>();
    class.iter().copied().min_by(|one, other| remoteness(one).total_cmp(&remoteness(other)))
}

/// A class in figures. Each size is given with its position.
pub fn describe(class: &[&Group], sizes: &[(usize, &str)]) -> Calls {
    let range = |&(size, name): &(usize, &str)| {
        let ends = || class.iter().flat_map(|group| group.ranges[size]).filter(|&value| value != UNKNOWN);
        Some(SizeRange { name: name.to_owned(), least: ends().min()?, greatest: ends().max()? })
    };
    let calls = class.iter().map(|group| group.original().calls).sum();
    Calls { sizes: sizes.iter().filter_map(range).collect(), calls, seconds: seconds(class) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::survey::recorder::Tally;

    /// The first values of each class's representative, for groups of two sizes and their seconds.
    fn representatives(groups: impl IntoIterator<Item = ([i64; 2], f64)>) -> Vec<Vec<i64>> {
        let group = |(sizes, seconds): ([i64; 2], f64)| Group {
            first: sizes.into(),
            ranges: sizes.map(|size| [size; 2]).into(),
            choices: vec![Tally { calls: 1, seconds, ..Tally::default() }],
            ..Group::default()
        };
        let groups: Vec<_> = groups.into_iter().map(group).collect();
        let classes = divide(&groups.iter().collect::<Vec<_>>(), &[0, 1], 0.1);
        classes.iter().map(|class| representative(class, &[0, 1]).unwrap().first.clone()).collect()
    }

    #[test]
    fn sizes_of_another_order_make_a_class_if_they_take_time() {
        assert_eq!(representatives([([192, 768], 2.0), ([1, 768], 1.0), ([1, 512], 0.5)]), [[192, 768], [1, 768]]);
        assert_eq!(representatives([([192, 768], 2.0), ([1, 768], 0.01)]), [[192, 768]]);
        assert_eq!(representatives((1..=100).map(|n| ([n, 8], (n * n) as f64))), [[72, 8]]);
        assert_eq!(representatives((0..10).map(|power| ([1 << (2 * power), 1], 1.0))).len(), CLASS_LIMIT);
    }
}
