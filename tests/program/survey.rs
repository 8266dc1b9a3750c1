//! `survey`.

use serde_json::{Value, json};

use crate::common::{Scratch, c_files, quick_or_long, repository};
use crate::program;

fn nest<'a>(survey: &'a Value, function: &str) -> &'a Value {
    let nests = survey["nests"].as_array().unwrap();
    nests.iter().find(|nest| nest["function"] == function).unwrap_or_else(|| panic!("no {function} in {survey:#}"))
}

#[test]
fn one_run_gives_the_nests_of_every_file_with_their_calls_and_sizes() {
    let scratch = program();
    let survey = scratch.polyseek("survey main.c src/kernels.c -I 'my headers' --cflags=-O1 --arg 80 --json").json();
    assert_eq!(scratch.read("starts"), ".");
    let [blend, climb] = ["blend", "climb"].map(|function| nest(&survey, function));
    let facts =
        |nest: &Value| json!([nest["file"], nest["line"], nest["calls"], nest["status"], nest["are_calls_exact"]]);
    assert_eq!(facts(blend), json!(["src/kernels.c", 4, 170, "taken", true]));
    assert_eq!(facts(climb), json!(["my headers/kernels.h", 4, 80, "taken", true]));
    assert_eq!(climb["sizes"][0]["sizes"], json!([{"name": "n", "least": 512, "greatest": 512}]));
    let shares = survey["nests"].as_array().unwrap().iter().map(|nest| &nest["share"]);
    let total: f64 =
        shares.chain([&survey["other_nests_share"], &survey["outside_loops_share"]]).flat_map(Value::as_f64).sum();
    assert!((total - 1.0).abs() < 1e-6, "{survey:#}");
    assert!(scratch.read("polyseek-out/main-survey/report.html").contains("80 calls with n=512"));
}

#[test]
fn a_refused_nest_has_its_reason_and_a_callee_counts_as_the_nest_that_takes_it_in() {
    let scratch = Scratch::with(
        r#"#include <unistd.h>
struct shape { int rows; } *absent;
static float x[1 << 12], y[1 << 12];
static __attribute__((noinline)) float dot(const float *a, int n) { float s = 0; while (n--) s += *a++; return s; }
static void sums(int rows) { for (int r = 0; r < rows; r++) y[r] += dot(x + r, 64); }
static int doze(int n) {
  for (int i = 0; i < n; i++) { usleep(20000); if (i == 4) return i; }
  return 0;
}
static void never(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < absent->rows; j++) x[j]++; }
int main(int argc, char **argv) {
  absent = (void *)8;
  never(argc - 1);
  doze(9);
  for (int i = 0; i < 500; i++) sums(4000);
  return y[0] != 0;
}
"#,
    );
    let survey = scratch.polyseek("survey k.c --cflags=-O1 --json").json();
    let doze = nest(&survey, "doze");
    assert_eq!(
        json!([doze["status"], doze["calls"], doze["obstacle"]["place"].as_str().unwrap()[..5]]),
        json!(["refused", 1, "k.c:7"])
    );
    assert!(doze["obstacle"]["rewrite"].is_string());
    assert_eq!(
        json!([nest(&survey, "sums")["calls"], nest(&survey, "sums")["sizes"][0]["sizes"][0]["least"]]),
        json!([500, 4000])
    );
    assert!(!survey["nests"].to_string().contains("\"dot\""), "{survey:#}");
}

#[test]
fn a_bound_without_an_address_leaves_the_other_sizes_known() {
    let scratch = Scratch::with(
        "#include <unistd.h>\nstruct { int count : 8; } flags = {2}, *bits = &flags;\n\
         int main(int n, char **v) { for (int i = 0; i < bits->count * n; i++) usleep(30000); }",
    );
    let survey = scratch.polyseek("survey k.c --json").json();
    assert_eq!(nest(&survey, "main")["sizes"][0]["sizes"], json!([{"name": "n", "least": 1, "greatest": 1}]));
}

#[test]
fn the_work_of_threads_and_forked_workers_is_seen() {
    let scratch = Scratch::with(
        r#"#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#define WORK(name) static void *name(void *x) { for (volatile long i = 0; i < 40000000; i++) {} return x; }
WORK(threaded)
WORK(forked)
static void shared(int n) {
#pragma omp for
  for (int i = 0; i < n; i++) usleep(5000);
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, threaded, 0), pthread_join(thread, 0);
  if (!fork()) forked(0), _exit(0);
  wait(0);
#pragma omp parallel num_threads(3)
  for (int round = 0; round < 5; round++) shared(6);
}
"#,
    );
    let ran = scratch.polyseek("survey k.c --json");
    assert!(ran.err.contains("built with -fopenmp"), "{}", ran.err);
    let survey = ran.json();
    assert_eq!(["threaded", "forked", "shared"].map(|function| nest(&survey, function)["calls"].clone()), [1, 1, 5]);
}

#[test]
fn a_database_gives_each_file_its_flags_and_each_program_its_files() {
    let scratch = program();
    scratch.write("src/kernels.c", format!("#ifndef OWN\n#error\n#endif\n{}", scratch.read("src/kernels.c")));
    scratch.write("tool/main.c", "void report(void); int main(void) { report(); }");
    scratch.write("tool/report.c", "void report(void) {}");
    scratch.write("broken.c", "#include \"generated.h\"");
    let entry = |file: &str| {
        let own = if file.starts_with("src") { "-DOWN" } else { "-UOWN" };
        let words = ["cc", "-O1", own, "-I../my headers", "-c", &format!("../{file}"), "-o", &format!("{file}.o")]
            .map(String::from);
        json!({"directory": scratch.path("build"), "file": format!("../{file}"), "arguments": words})
    };
    let files = ["tool/report.c", "tool/main.c", "broken.c", "src/kernels.c", "main.c"];
    scratch.write("build/compile_commands.json", json!(files.map(entry)).to_string());
    scratch.polyseek("survey --compile-commands build").refused(&["several programs: tool/main.c, main.c"]);
    let survey = scratch.polyseek("survey main.c --compile-commands build --arg 80 --json").json();
    assert_eq!(nest(&survey, "blend")["file"], "src/kernels.c");
    // A search of one function needs no --with either.
    let tuned = scratch.polyseek(
        "tune src/kernels.c --with main.c --function blend --compile-commands build --max-candidates 1 --json",
    );
    assert_eq!(tuned.json()["regions"][0]["parameters"]["rows"], 512);
}

#[test]
fn programs_that_do_not_build_run_or_end_are_explained() {
    let scratch = program();
    scratch.polyseek("survey main.c").refused(&["kernels.h", "-I"]);
    scratch.polyseek("survey main.c -I 'my headers'").refused(&["cannot build", "blend"]);
    scratch.polyseek("survey absent.c").refused(&["cannot read absent.c"]);
    scratch.write(
        "k.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **v) {\n\
        fputs(\"usage: k FILE\", stderr); if (n == 2) abort(); while (n == 3) getchar(); return 3; }",
    );
    scratch.polyseek("survey k.c --arg 1").refused(&["SIGABRT", "usage: k FILE"]);
    assert!(!scratch.path("polyseek-out").exists());
    assert!(scratch.polyseek("survey k.c").err.contains("ended (exit status: 3)"));
    assert!(scratch.polyseek("survey k.c --arg 1 --arg 2 --limit 300ms").ok().contains("was stopped after"));
    scratch.polyseek("tune k.c --hot --arg 1 --arg 2 --startup-limit 200ms").refused(&["has not ended"]);
}

#[test]
fn the_loops_of_every_accepted_program_can_be_watched() {
    let cases = c_files(repository("tests/cases/accept")).into_iter().chain(c_files(repository("tests/cases/openmp")));
    for case in cases.step_by(quick_or_long(32, 1)) {
        let ran = Scratch::new().polyseek(&format!(
            "survey '{}' --cflags='-O0 -fopenmp' -I '{}'",
            case.display(),
            repository("tests/cases/accept")
        ));
        assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{}", case.display());
    }
}
