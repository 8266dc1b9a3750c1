//! Searches of regions that OpenMP runs in parallel in the source.

mod common;

use common::Scratch;
use serde_json::Value;

/// Runs a search of `k.c` with three threads in the environment. Asserts that a candidate was timed, and none was wrong.
#[track_caller]
fn search(scratch: &Scratch, line: &str) -> Value {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_polyseek"));
    command.args(shlex::split(&format!("{line} --cflags=-O0 --max-candidates 2 --out run --json")).unwrap());
    let summary = Scratch::finish(command.env("OMP_NUM_THREADS", "3,1")).json();
    let table = scratch.read("run/results.csv");
    assert!(table.contains(",ok,") || table.contains(",cut off"), "{table}");
    assert!(["wrong", "crashed", "error", "guard"].iter().all(|fault| !table.contains(fault)), "{table}");
    std::fs::remove_dir_all(scratch.path("run")).unwrap();
    summary["regions"][0].clone()
}

const FORKED: &str = "#define LEAST 10\n\
    float A[200][200], sum;\n\
    void kernel(int n, int chunk) {\n\
      int i, j;\n  float row[200];\n\
    #pragma scop\n\
    #pragma omp parallel for default(none), shared(A, n, chunk) private(j, row) reduction(+: sum) \\\n\
      if(n > LEAST) schedule(dynamic, chunk)\n\
      for (i = 0; i < n; i++) {\n\
        for (j = 0; j < n; j++) row[j] = A[j][i] * 3;\n\
        for (j = 0; j < n; j++) sum += row[j];\n\
      }\n\
    #pragma endscop\n\
    }\n\
    int main(void) { for (int at = 0; at < 40000; at++) A[at / 200][at % 200] = 0.1f + at % 7; kernel(200, 4); }\n";

#[test]
fn a_parallel_loop_is_timed_on_the_users_threads_and_its_sum_may_round_otherwise() {
    let scratch = Scratch::with(FORKED);
    assert_eq!(search(&scratch, "tune k.c")["baseline_threads"], 3);
    assert_eq!(search(&scratch, "explore k.c --threads 2 --param n=50,chunk=3")["baseline_threads"], 2);
}

/// Each thread has a factor and a buffer of its own, on its stack, and the second entry has two threads.
const IN_TEAM: &str = "#include <omp.h>\n\
    double A[900][900], B[900][900], total;\n\
    void kernel(int n, double factor, double *scale) {\n\
    #pragma scop\n\
    #pragma omp for nowait\n\
      for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) B[j][i] += factor * scale[j % 2] * A[j][i];\n\
    #pragma omp for reduction(+: total)\n\
      for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) total += B[j][i];\n\
    #pragma endscop\n\
    }\n\
    int main(void) {\n\
      for (int at = 0; at < 810000; at++) A[at / 900][at % 900] = 0.1 + at % 7;\n\
      for (int threads = 3; threads > 1; threads--)\n\
    #pragma omp parallel num_threads(threads)\n\
      {\n\
        double scale[2] = {1, 2 + omp_get_thread_num()};\n\
        kernel(900, 1 + omp_get_thread_num(), scale);\n\
      }\n\
    }\n";

#[test]
fn a_team_makes_one_entry_and_is_replayed_with_its_size() {
    let scratch = Scratch::with(IN_TEAM);
    assert_eq!(search(&scratch, "tune k.c --entry 2")["baseline_threads"], 2);
    assert_eq!(search(&scratch, "tune k.c --param n=40")["baseline_threads"], 3);
}

#[test]
fn a_team_of_clangs_runtime_is_replayed_too() {
    let scratch = Scratch::with(IN_TEAM);
    let builds = |compiler: &&str| {
        scratch.command(compiler).args(["-fopenmp", "k.c"]).output().is_ok_and(|built| built.status.success())
    };
    let Some(clang) = ["clang", "clang-19"].into_iter().find(builds) else {
        return eprintln!("skipped: there is no clang with OpenMP");
    };
    assert_eq!(search(&scratch, &format!("tune k.c --cc {clang} --entry 2"))["baseline_threads"], 2);
}

#[test]
fn a_private_counter_that_only_a_build_without_openmp_shows_is_no_difference() {
    for (declaration, later) in [("int h;", ""), ("int h = 0;", "printf(\"%d\", h);")] {
        let scratch = Scratch::with(format!(
            "#include <stdio.h>\nfloat a[99][99];\nint main(void) {{ for (int l = 0; l < 3; l++) {{ printf(\".\"); {declaration}\n\
             #pragma omp parallel for private(h)\nfor (h = 0; h < 99; h++) for (int j = 0; j < 99; j++) a[h][j] += j;\n{later} }} }}"
        ));
        scratch.polyseek("tune k.c --function main --cflags=-O1 --max-candidates 1 --out run").ok();
        assert_ne!(scratch.column("run", "status"), ["wrong"]);
    }
}
