use std::time::Duration;

use super::*;
use crate::codegen::{Generated, generate};
use crate::front::{self, Request};
use crate::recipe::Region;

const KERNEL: &str = "void f(int n, double *x, int *k, double *s) {\n#pragma scop\n\
    for (int i = 0; i < n; i++) { x[i] = x[i] * 2; k[i] += i; }\ns[0] = s[1] * 0 / (s[1] * 0);\n#pragma endscop\n}\n";

/// Measures the original order with each piece of C run after it.
fn outcomes(events: &[Event], endings: &[&str]) -> Vec<Outcome> {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(file.path(), KERNEL).unwrap();
    let program = front::read(file.path(), &Request::default()).unwrap();
    let values = [("n".to_owned(), "100".to_owned())].into();
    let setup = Setup {
        compiler: Compiler::default(),
        others: Vec::new(),
        arguments: Vec::new(),
        values,
        entry: 1,
        threads: 1,
        reassociate: false,
        events: events.to_vec(),
        metric: None,
    };
    let code = generate(&Region::new(program.regions[0].clone()).unwrap().unchanged().check().unwrap()).unwrap();
    let codes: Vec<Generated> = endings.iter().map(|ending| code.between("", ending)).collect();
    let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(2)).unwrap();
    assert_eq!(bench.parameters, [100]);
    let built = bench.compile(&codes.iter().collect::<Vec<_>>(), Duration::from_secs(60)).unwrap();
    let effort = Effort { repeats: Some(2), cut_off: 2.0, hopeless: f64::INFINITY };
    built
        .into_iter()
        .map(|built| built.map_or_else(Outcome::CompileError, |candidate| bench.measure(&candidate, &effort).unwrap()))
        .collect()
}

#[test]
fn each_kind_of_failure_is_an_outcome_and_the_next_candidate_still_runs() {
    let cases = [
        ("", "Ok"),
        ("*(volatile int *)0 = 1;", "Crashed"),
        ("for (volatile int spin = 1; spin;) {}", "Slow"),
        ("this is not C;", "CompileError"),
        ("k[99] += 1;", "Wrong"),
        ("x[50] *= 1 + 1e-10;", "Wrong"),
        ("x[50] *= 1 + 1e-14;", "Ok"),
        ("x[0] = s[0];", "Wrong"),
        ("s[0] = 1;", "Wrong"),
        ("s[0] = -s[0];", "Ok"),
        ("__builtin_exit(0);", "Crashed"),
        // The inputs are reset before every run, so the sum never builds up.
        ("if (x[0] > 3 || k[99] > 200) __builtin_abort();", "Ok"),
    ];
    for ((ending, expected), outcome) in cases.iter().zip(outcomes(&[], &cases.map(|case| case.0))) {
        assert!(format!("{outcome:?}").starts_with(expected), "{ending}: {outcome:?}");
    }
}

#[test]
fn a_software_counter_counts_the_region_alone() {
    if let Err(reason) = Event::PageFaults.probe() {
        assert!(reason.remedy.is_some());
        return eprintln!("skipped: {}", reason.message);
    }
    let touch = "{ extern void *mmap(); char *pages = mmap(0L, 1L << 20, 3, 0x22, -1, 0L); for (int at = 0; at < 1 << 20; at += 1 << 16) pages[at] = 1; }";
    let counts = |outcome: &Outcome| {
        if let Outcome::Ok(timing) = outcome { timing.counts.clone() } else { panic!("{outcome:?}") }
    };
    let outcomes = outcomes(&[Event::PageFaults, Event::TaskClock], &["", touch]);
    assert_eq!([counts(&outcomes[0])[0], counts(&outcomes[1])[0]], [Some(0), Some(16)]);
    assert!(counts(&outcomes[1])[1] > Some(0));
}
