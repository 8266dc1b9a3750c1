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
        tolerance: Tolerance::Fused,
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
    let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(2), Screening::Never).unwrap();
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
fn only_bounds_are_reduced_for_screening() {
    let rungs = |loops: &str, full: i64| {
        let program = program_of("void f(int m, int n, double *x, double *y)", loops);
        let (scop, full) = (&program.regions[0], vec![full; program.regions[0].parameters.len()]);
        [screen::fewer_sweeps, screen::smaller_sizes]
            .map(|rungs| rungs(scop, &full).iter().map(|sizes| sizes.show(scop)).collect::<Vec<_>>().join(" "))
    };
    let swept = "for (int t = 0; t < m; t++) for (int i = 1; i < n; i++) x[i] += x[i - 1] + y[t];";
    assert_eq!(rungs(swept, 130), ["m=32 m=65", "m=128,n=128"]);
    let square = "for (int t = 0; t < n; t++) for (int i = n - 1; i > t; i--) x[i] += 1;";
    assert_eq!(rungs(square, 2000), ["", "n=250 n=500 n=1000"]);
    assert_eq!(rungs(square, 100), ["", ""]);
    for loops in [
        "for (int t = 0; t < n; t++) x[0] += y[n - t];",
        "for (int t = n; t < 5000; t++) x[t] += 1;",
        "for (int t = 0; t < n; t++) if (y[t] > 0) x[t] = 1;",
        "for (int t = 0; t < n; t++) for (int i = 0; i < n; i++) x[t * n + i] += 1;",
    ] {
        assert_eq!(rungs(loops, 2000), ["", ""], "{loops}");
    }
}

fn program_of(head: &str, loops: &str) -> front::Program {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(file.path(), format!("{head} {{\n#pragma scop\n{loops}\n#pragma endscop\n}}\n")).unwrap();
    front::read(file.path(), &Request::default()).unwrap()
}

#[test]
fn a_screened_candidate_runs_at_the_smaller_sizes_and_is_checked_again_at_full_size() {
    for (top, argument) in [("#define steps 64", ""), ("", "int steps, ")] {
        let loops = "for (int t = 0; t < steps; t++) for (int i = 0; i < n; i++) k[i] += 1;";
        let program = program_of(&format!("{top}\nvoid f({argument}int n, int *k)"), loops);
        let setup = setup(&[("n", "9"), ("steps", "64")][..1 + usize::from(top.is_empty())], &[]);
        let code = generate(&Region::new(program.regions[0].clone()).unwrap().unchanged().check().unwrap()).unwrap();
        let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(1), Screening::Never).unwrap();
        let outcome = |bench: &mut Bench| {
            let code = code.between("", "k[0] += steps != 32 || n != 5;");
            let candidate = bench.compile(&[&code], Duration::from_secs(60)).unwrap().remove(0).unwrap();
            bench.measure(&candidate, &Effort { repeats: Some(1), cut_off: 10.0, hopeless: f64::INFINITY }).unwrap()
        };
        bench.screen_at("steps=32,n=5,n=10,k=1", Some(1)).unwrap();
        assert_eq!(bench.screened_at(), "steps=32,n=5");
        assert!(matches!(outcome(&mut bench), Outcome::Ok(_)));
        bench.end_screening(Some(1)).unwrap();
        assert!(bench.screened_at().is_empty() && matches!(outcome(&mut bench), Outcome::Wrong(_)));
    }
}

#[test]
fn a_slow_original_does_not_run_at_full_size_before_the_search() {
    // At full size the first would run for hours, and the second for a minute.
    let swept = "for (long t = 0; t < m; t++) for (int i = 0; i < n; i++) x[i] = x[i] / 3 + 1;";
    let square = "for (int i = 0; i < n; i++) for (long j = 0; j < m; j++) x[i] = x[i] / 3 + 1;";
    for (loops, [m, n], start) in [(swept, ["33554432", "999999"], "m="), (square, ["100000", "100000"], "n=")] {
        let program = program_of("void f(long m, int n, double *x)", loops);
        let setup = setup(&[("m", m), ("n", n)], &[]);
        let bench = Bench::open(&program, &program.regions[0], &setup, Some(1), Screening::SizesOver(0.0)).unwrap();
        assert!(bench.screened_at().starts_with(start), "{}", bench.screened_at());
    }
}

#[test]
fn a_size_that_overruns_is_given_up_for_the_one_before() {
    // Up to n = 600 the loops do nothing, and beyond it they would run for hours.
    let loops = "for (int i = 600; i < n; i++) for (long j = 0; j < 2000000000; j++) x[i] = x[i] / 3 + 1;";
    let (program, setup) = (program_of("void f(int n, double *x)", loops), setup(&[("n", "2048")], &[]));
    let bench = Bench::open(&program, &program.regions[0], &setup, Some(1), Screening::SizesOver(0.0)).unwrap();
    assert_eq!(bench.screened_at(), "n=512");
}

#[test]
fn a_parallel_candidate_runs_after_the_programs_own_parallel_loop() {
    let main = "void f(int n, int *k);\nint main(void) {\nstatic int k[9];\n#pragma omp parallel for\n\
        for (int i = 0; i < 9; i++) k[i] = i;\nf(9, k);\n}\nvoid f(int n, int *k)";
    let program = program_of(main, "for (int i = 0; i < n; i++) k[i] += 1;");
    let setup = Setup { threads: 2, ..setup(&[], &[]) };
    let code = generate(&Region::new(program.regions[0].clone()).unwrap().unchanged().check().unwrap()).unwrap();
    let code = code.between("", "\n#pragma omp parallel for\nfor (int i = 0; i < n; i++) ((volatile int *)k)[i] += 0;");
    let mut bench = Bench::open(&program, &program.regions[0], &setup, Some(1), Screening::Never).unwrap();
    let candidate = bench.compile(&[&code], Duration::from_secs(60)).unwrap().remove(0).unwrap();
    let outcome = bench.measure(&candidate, &Effort { repeats: Some(1), cut_off: 30.0, hopeless: f64::INFINITY });
    assert!(matches!(outcome, Ok(Outcome::Ok(_))), "{outcome:?}");
}
