use std::time::Duration;

use super::*;
use crate::codegen::{Generated, generate};
use crate::front::{self, Request};
use crate::recipe::Region;

const KERNEL: &str = "void f(int n, double *x, int *k, double *s) {\n#pragma scop\n\
    for (int i = 0; i < n; i++) { x[i] = x[i] * 2; k[i] += i; }\ns[0] = s[1] * 0 / (s[1] * 0);\n#pragma endscop\n}\n";

fn setup(values: &[(&str, &str)], events: &[Event]) -> Setup {
    let values = values.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    Setup {
        compiler: Compiler::default(),
        others: Vec::new(),
        arguments: Vec::new(),
        values,
        entry: 1,
        threads: 1,
        reassociate: false,
        events: events.to_vec(),
        metric: None,
    }
}

/// Measures the original order with each piece of C run after it.
fn outcomes(events: &[Event], endings: &[&str]) -> Vec<Outcome> {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(file.path(), KERNEL).unwrap();
    let program = front::read(file.path(), &Request::default()).unwrap();
    let setup = setup(&[("n", "100")], events);
    let code = generate(&Region::new(program.regions[0].clone()).unwrap().unchanged().check().unwrap()).unwrap();
    let codes: Vec<Generated> = endings.iter().map(|ending| code.between("", ending)).collect();
    let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(2), false).unwrap();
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

#[test]
fn only_a_count_of_sweeps_is_reduced_for_screening() {
    let sweeps = |loops: &str| screen::sweeps(crate::testing::region(loops).scop()).map(|found| found.1.to_owned());
    assert_eq!(sweeps("for (int t = 0; t < n; t++) for (int i = 1; i < 9; i++) x[i] += y[t];").as_deref(), Some("n"));
    assert_eq!(sweeps("for (int t = 0; t < n; t++) for (int i = 1; i < n; i++) x[i] += 1;"), None);
    assert_eq!(sweeps("for (int t = 0; t < n; t++) x[t] += 1;"), None);
    assert_eq!(sweeps("for (int t = 0; t < n; t++) x[0] += y[n - t];"), None);
    assert_eq!([0.2, 1.0, 20.0].map(|seconds| screen::fewer(500, seconds)), [None, Some(125), Some(31)]);
}

#[test]
fn a_screened_candidate_runs_fewer_sweeps_and_is_checked_again_at_full_size() {
    for (top, argument) in [("#define steps 64", ""), ("", "int steps, ")] {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        let loops = "for (int t = 0; t < steps; t++) for (int i = 0; i < n; i++) k[i] += 1;";
        std::fs::write(
            file.path(),
            format!("{top}\nvoid f({argument}int n, int *k) {{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n"),
        )
        .unwrap();
        let program = front::read(file.path(), &Request::default()).unwrap();
        let setup = setup(&[("n", "9"), ("steps", "64")][..1 + usize::from(top.is_empty())], &[]);
        let code = generate(&Region::new(program.regions[0].clone()).unwrap().unchanged().check().unwrap()).unwrap();
        let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(1), false).unwrap();
        let candidate = bench
            .compile(&[&code.between("", "k[0] += steps != 32;")], Duration::from_secs(60))
            .unwrap()
            .remove(0)
            .unwrap();
        let effort = Effort { repeats: Some(1), cut_off: 10.0, hopeless: f64::INFINITY };
        bench.baseline.samples = vec![9.0];
        bench.begin_screening(Some(1), None).unwrap();
        assert!(matches!(bench.measure(&candidate, &effort).unwrap(), Outcome::Ok(_)));
        bench.end_screening(Some(1)).unwrap();
        assert!(bench.baseline.seconds() < 9.0 && bench.retime(&candidate, &effort, true).unwrap().is_none());
    }
}

#[test]
fn a_slow_original_waits_for_the_finish_and_a_quick_one_runs_in_full() {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    let loops = "for (long t = 0; t < steps; t++) for (int i = 0; i < n; i++) x[i] = x[i] / 3 + 1;";
    let text = format!("void f(long steps, int n, double *x) {{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n");
    std::fs::write(file.path(), text).unwrap();
    let program = front::read(file.path(), &Request::default()).unwrap();
    // At full size the first would run for days.
    for (steps, size) in [("1099511627776", Some("steps=32")), ("64", None)] {
        let setup = setup(&[("n", "999"), ("steps", steps)], &[]);
        let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(1), true).unwrap();
        assert_eq!(bench.screened.as_ref().map(|own| own.size.as_str()), size);
        bench.begin_screening(Some(1), Some("steps=40")).unwrap();
        assert_eq!(bench.screened.as_ref().map(|own| own.size.as_str()), Some("steps=40"));
    }
}
