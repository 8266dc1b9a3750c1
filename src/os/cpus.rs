//! Which CPUs candidates are timed on, and the sizes of their caches.

use std::cmp::Reverse;
use std::path::PathBuf;

/// CPUs whose capacities or top frequencies lie within this share of the best are of one kind. Cores of one design
/// differ by a few percent.
const KIND_WIDTH: f64 = 0.15;

pub struct Cpus {
    /// The folder that holds `proc` and `sys`.
    root: PathBuf,
}

/// The numbers of a list such as `0-3,8`.
fn numbers(list: &str) -> Vec<usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    list.trim().split(',').filter_map(range).flatten().collect()
}

impl Cpus {
    pub fn here() -> Cpus {
        Cpus { root: "/".into() }
    }

    fn read(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.root.join(path)).ok().map(|text| text.trim().to_owned())
    }

    fn property(&self, cpu: usize, name: &str) -> Option<String> {
        self.read(&format!("sys/devices/system/cpu/cpu{cpu}/{name}"))
    }

    fn allowed(&self) -> Vec<usize> {
        let status = self.read("proc/self/status");
        let list =
            status.as_ref().and_then(|text| text.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")));
        let online = self.read("sys/devices/system/cpu/online").map(|list| numbers(&list));
        let is_online = |cpu: &usize| online.as_ref().is_none_or(|online| online.contains(cpu));
        list.into_iter().flat_map(numbers).filter(is_online).collect()
    }

    /// For each of `cpus`, how many kinds below the best of them a property puts it.
    fn kinds(&self, cpus: &[usize], name: &str) -> Vec<usize> {
        let values: Vec<Option<f64>> = cpus.iter().map(|&cpu| self.property(cpu, name)?.parse().ok()).collect();
        let best = values.iter().flatten().copied().fold(0.0, f64::max);
        values.iter().map(|value| value.map_or(0, |value| ((1.0 - value / best) / KIND_WIDTH) as usize)).collect()
    }

    /// Up to `count` of the CPUs that this process may use: performance cores before efficiency cores, a core of its
    /// own before a second thread of one, and the last first, since the system's own work gathers on the first.
    pub fn for_timing(&self, count: usize) -> Vec<usize> {
        let allowed = self.allowed();
        let atoms = self.read("sys/devices/cpu_atom/cpus").map_or(Vec::new(), |list| numbers(&list));
        let capacity_kinds = self.kinds(&allowed, "cpu_capacity");
        let frequency_kinds = self.kinds(&allowed, "cpufreq/cpuinfo_max_freq");
        let rank = |(at, &cpu): (usize, &usize)| {
            let siblings =
                self.property(cpu, "topology/thread_siblings_list").map_or(Vec::new(), |list| numbers(&list));
            let later_siblings = siblings.iter().filter(|&&other| other > cpu && allowed.contains(&other)).count();
            (atoms.contains(&cpu), capacity_kinds[at], frequency_kinds[at], later_siblings, Reverse(cpu))
        };
        let mut ranks: Vec<_> = allowed.iter().enumerate().map(rank).collect();
        ranks.sort();
        ranks.into_iter().take(count).map(|(.., Reverse(cpu))| cpu).collect()
    }

    /// The bytes of the data caches of levels 1 and 2, on the first CPU for timing.
    pub fn caches(&self) -> [Option<i64>; 2] {
        ["1", "2"].map(|level| self.cache(level))
    }

    /// The same for its last level.
    pub fn last_cache(&self) -> Option<i64> {
        ["3", "2"].into_iter().find_map(|level| self.cache(level))
    }

    fn cache(&self, level: &str) -> Option<i64> {
        let cpu = self.for_timing(1).pop().unwrap_or(0);
        (0..4).find_map(|index| {
            let read = |name: &str| self.property(cpu, &format!("cache/index{index}/{name}"));
            let is_wanted = read("level")? == level && read("type")? != "Instruction";
            read("size")?.strip_suffix('K')?.parse::<i64>().ok().filter(|_| is_wanted).map(|size| size << 10)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::mock_tree;

    #[test]
    fn an_intel_hybrid_is_timed_on_performance_cores_and_modelled_by_their_caches() {
        let tree = |allowed: &str| {
            mock_tree(&[
                ("proc/self/status", &format!("Cpus_allowed:\tff\nCpus_allowed_list:\t{allowed}\n")),
                ("sys/devices/system/cpu/online", "0-7\n"),
                ("sys/devices/cpu_atom/cpus", "4-7\n"),
                ("sys/devices/system/cpu/cpu0/topology/thread_siblings_list", "0-1\n"),
                ("sys/devices/system/cpu/cpu2/topology/thread_siblings_list", "2-3\n"),
                ("sys/devices/system/cpu/cpu3/cache/index0/level", "1\n"),
                ("sys/devices/system/cpu/cpu3/cache/index0/type", "Data\n"),
                ("sys/devices/system/cpu/cpu3/cache/index0/size", "48K\n"),
                ("sys/devices/system/cpu/cpu7/cache/index0/level", "1\n"),
                ("sys/devices/system/cpu/cpu7/cache/index0/type", "Data\n"),
                ("sys/devices/system/cpu/cpu7/cache/index0/size", "32K\n"),
            ])
        };
        for (allowed, chosen, cache) in [("0-63", &[3, 1, 2, 0, 7][..], 48 << 10), ("5,7", &[7, 5], 32 << 10)] {
            let tree = tree(allowed);
            let cpus = Cpus { root: tree.path().into() };
            assert_eq!((&cpus.for_timing(5)[..], cpus.caches()), (chosen, [Some(cache), None]));
        }
    }

    #[test]
    fn capacity_or_frequency_tells_other_hybrids_apart() {
        for name in ["cpu_capacity", "cpufreq/cpuinfo_max_freq"] {
            let path = |cpu: usize| format!("sys/devices/system/cpu/cpu{cpu}/{name}");
            let status = ("proc/self/status", "Cpus_allowed_list:\t0-2\n");
            let tree = mock_tree(&[status, (&path(0), "1024"), (&path(1), "1000"), (&path(2), "446")]);
            assert_eq!(Cpus { root: tree.path().into() }.for_timing(3), [1, 0, 2]);
        }
    }
}
