//! The state of the caches in which a program makes a call, and how to bring it about before a timed run.

use serde::{Deserialize, Serialize};

use crate::os::Cpus;

/// The last cache where its size cannot be read, and the most that is ever swept.
const USUAL_CACHE: i64 = 32 << 20;
const MOST_BYTES: i64 = 512 << 20;
/// Less other memory than this pushes little out of even the first cache.
const NEGLIGIBLE_BYTES: i64 = 16 << 10;

/// For each span of memory that a region uses: the bytes of other memory that the program has used since it last used
/// that one, if that is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReuseDistances(pub Vec<Option<i64>>);

/// The distance from which memory is in no cache. Caches do not evict strictly in order, so it is twice the largest.
pub fn cold_distance() -> i64 {
    (2 * Cpus::here().last_cache().unwrap_or(USUAL_CACHE)).min(MOST_BYTES)
}

impl ReuseDistances {
    /// What to use before a run, in order: a range of addresses, and then so many bytes of other memory. It is empty if
    /// an earlier run leaves the right state. A span whose distance is unknown counts as just used.
    pub fn uses(&self, spans: &[[i64; 2]], cold: i64) -> Vec<[i64; 3]> {
        let distances = self.0.iter().map(|distance| distance.unwrap_or(0).min(cold));
        let mut nearest_first: Vec<_> = distances.zip(spans).filter(|(_, [start, end])| start < end).collect();
        nearest_first.sort();
        let mut uses = Vec::new();
        let mut since = 0;
        for (distance, &[start, end]) in nearest_first.into_iter() {
            let other_bytes = (distance - since).max(0);
            let kept = end.saturating_sub(start).min(cold - since - other_bytes).max(0);
            uses.push([end - kept, end, other_bytes]);
            since += other_bytes + kept;
        }
        uses.reverse();
        if uses.iter().map(|[.., other_bytes]| other_bytes).sum::<i64>() < NEGLIGIBLE_BYTES { Vec::new() } else { uses }
    }

    /// The greatest that is known.
    pub fn farthest(&self) -> i64 {
        self.0.iter().flatten().copied().max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_span_is_followed_by_as_much_as_its_distance() {
        const K: i64 = 1 << 10;
        let spans = [[0, 100 * K], [200 * K, 204 * K], [300 * K, 310 * K]];
        let uses = |distances: [Option<i64>; 3]| ReuseDistances(distances.into()).uses(&spans, 1000 * K);
        let expected = [[100 * K, 100 * K, 940 * K], [300 * K, 310 * K, 46 * K], [200 * K, 204 * K, 0]];
        assert_eq!(uses([Some(5000 * K), None, Some(50 * K)]), expected);
        // Calls that follow one another on the same memory.
        assert!(uses([Some(14 * K), Some(10 * K), Some(0)]).is_empty());
    }
}
