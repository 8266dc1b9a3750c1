//! The file in which `recorder.c` takes its notes while the program runs.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::backend::c::recording::{PARAMETER_LIMIT, SPAN_LIMIT};
use crate::diagnostic::{Error, Result};
use crate::evaluate::{Builder, cold_distance};

/// The original and the codes that may be on trial beside it.
pub const CHOICE_LIMIT: usize = 8;
/// The deepest nesting of sites that is told apart, which `recording.h` has too. With it a thread takes whole cache lines.
const PATH_LIMIT: usize = 28;
/// Further threads that live at the same time are not sampled.
const THREAD_LIMIT: usize = 1024;
/// The different sizes that are told apart at one site, and at all together.
const RECORDS_A_SITE: usize = 512;
const RECORD_LIMIT: usize = 1 << 15;

/// The lengths and positions of the file's parts, in words.
const HEADER_WORDS: usize = 3;
const THREAD_WORDS: usize = 4 + PATH_LIMIT;
const CHOICE_WORDS: usize = 5;
const RECORD_WORDS: usize = 6 + 3 * PARAMETER_LIMIT + CHOICE_LIMIT * CHOICE_WORDS + 2 * SPAN_LIMIT;
const HASHES_AT: usize = HEADER_WORDS + THREAD_LIMIT * THREAD_WORDS;
const RECORDS_AT: usize = HASHES_AT + RECORD_LIMIT;
const SITES_AT: usize = RECORDS_AT + RECORD_LIMIT * RECORD_WORDS;
const WORD_BYTES: usize = size_of::<i64>();

/// The recorder's text, for a program with so many sites.
pub fn source(sites: usize) -> String {
    let limits = [
        ("PARAMETER_LIMIT", PARAMETER_LIMIT),
        ("SPAN_LIMIT", SPAN_LIMIT),
        ("CHOICE_LIMIT", CHOICE_LIMIT),
        ("PATH_LIMIT", PATH_LIMIT),
        ("THREAD_LIMIT", THREAD_LIMIT),
        ("RECORDS_A_SITE", RECORDS_A_SITE),
        ("RECORD_LIMIT", RECORD_LIMIT),
        ("SITE_COUNT", sites),
    ];
    limits.map(|(name, value)| format!("#define {name} {value}\n")).concat() + include_str!("recorder.c")
}

/// Where one of the program's threads is.
pub struct Thread {
    pub id: i64,
    pub process: i64,
    /// Whether it is one of an OpenMP team's, other than the first.
    pub is_helper: bool,
    /// The sites that it is in, the outermost first.
    pub path: Vec<usize>,
}

/// The calls that took one choice of code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub calls: u64,
    pub seconds: f64,
    pub longest: f64,
    /// Those in which the new loops ran. In a survey, those that were counted one by one.
    pub passed: u64,
}

/// The calls at one site that have about the same sizes, and the same outcome of the guard.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// The same in every run.
    pub key: i64,
    pub site: usize,
    /// The position of the guard's clause that fails.
    pub failure: Option<i64>,
    /// Whether it has the calls of all sizes for which there was no more room.
    pub is_rest: bool,
    /// The first of them among all calls at the site, from 1, and its values.
    pub first_entry: u64,
    pub first: Vec<i64>,
    /// The least and the greatest of each value.
    pub ranges: Vec<[i64; 2]>,
    pub choices: Vec<Tally>,
    /// For each span of memory, the mean reuse distance.
    pub distances: Vec<Option<i64>>,
}

impl Group {
    fn of(key: i64, words: &[i64]) -> Option<Group> {
        let (&[site, failure, is_rest, count, first_entry, _], words) = words.split_first_chunk()?;
        let (values, words) = words.split_at(3 * PARAMETER_LIMIT);
        let (choices, distances) = words.split_at(CHOICE_LIMIT * CHOICE_WORDS);
        let [first, least, greatest] = values.as_chunks::<PARAMETER_LIMIT>().0 else { return None };
        let first = first.get(..usize::try_from(count).ok()?)?.to_vec();
        let tally = |&[calls, nanoseconds, longest, _, passed]: &[i64; CHOICE_WORDS]| Tally {
            calls: calls as u64,
            seconds: nanoseconds as f64 * 1e-9,
            longest: longest as f64 * 1e-9,
            passed: passed as u64,
        };
        let (sums, counts) = distances.split_at(SPAN_LIMIT);
        let mut distances: Vec<_> = sums.iter().zip(counts).map(|(sum, &count)| sum.checked_div(count)).collect();
        distances.truncate(distances.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Some(Group {
            key,
            site: usize::try_from(site).ok()?,
            failure: (failure > 0).then(|| failure - 1),
            is_rest: is_rest != 0,
            first_entry: first_entry as u64,
            ranges: (0..first.len()).map(|at| [least[at], greatest[at]]).collect(),
            first,
            choices: choices.as_chunks().0.iter().map(tally).collect(),
            distances,
        })
    }

    /// Its calls of the original.
    pub fn original(&self) -> Tally {
        self.choices[0]
    }
}

pub struct Notes {
    pub path: PathBuf,
    file: File,
}

impl Notes {
    /// Empty ones, for the run with this number of a program that has so many sites.
    pub fn new(builder: &Builder, sites: usize, run: usize) -> Result<Notes> {
        let path = builder.new_path("notes");
        let header = [0, cold_distance(), run as i64].map(i64::to_ne_bytes).concat();
        let create = || {
            let file = File::create_new(&path)?;
            file.set_len(((SITES_AT + 2 * (sites + 1)) * WORD_BYTES) as u64)?;
            file.write_all_at(&header, 0).map(|()| file)
        };
        Ok(Notes { file: create().map_err(|cause| Error::unwritable(&path, cause))?, path })
    }

    fn words(&self, at: usize, count: usize) -> Result<Vec<i64>> {
        let mut bytes = vec![0; count * WORD_BYTES];
        let read = self.file.read_exact_at(&mut bytes, (at * WORD_BYTES) as u64);
        read.map_err(|cause| Error::failed(format!("cannot read {}: {cause}", self.path.display())))?;
        Ok(bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect())
    }

    /// The threads that are alive now.
    pub fn threads(&self) -> Result<Vec<Thread>> {
        let count = (self.words(0, 1)?[0] as usize).min(THREAD_LIMIT);
        let thread = |words: &[i64]| {
            let (&[id, process, is_helper, depth], path) = words.split_first_chunk()?;
            let path = path.iter().take(depth as usize).map(|&site| site as usize).collect();
            (id != 0).then_some(Thread { id, process, is_helper: is_helper != 0, path })
        };
        Ok(self.words(HEADER_WORDS, count * THREAD_WORDS)?.chunks(THREAD_WORDS).filter_map(thread).collect())
    }

    /// Those with a call that has ended, by their sites and first entries.
    pub fn groups(&self) -> Result<Vec<Group>> {
        let mut groups = Vec::new();
        for (slot, key) in self.words(HASHES_AT, RECORD_LIMIT)?.into_iter().enumerate().filter(|&(_, key)| key != 0) {
            groups.extend(Group::of(key, &self.words(RECORDS_AT + slot * RECORD_WORDS, RECORD_WORDS)?));
        }
        groups.retain(|group| group.choices.iter().any(|tally| tally.calls > 0));
        groups.sort_by_key(|group| (group.site, group.first_entry));
        Ok(groups)
    }
}

impl Drop for Notes {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.path);
    }
}
