//! `tune --hot`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{Scratch, TRACE, has, tests_everything, untraced, wait_until};
use crate::{KERNELS, apply_patch, program};

const TUNE: &str = "tune main.c --with src/kernels.c -I 'my headers' --cflags=-O1 --hot";

fn region<'a>(record: &'a Value, function: &str) -> &'a Value {
    let regions = record["regions"].as_array().unwrap();
    regions
        .iter()
        .find(|region| region["function"] == function)
        .unwrap_or_else(|| panic!("no {function} in {record:#}"))
}

fn run(scratch: &Scratch) -> (String, String) {
    untraced(&scratch.execute("main.c", &["src/kernels.c", "-Imy headers", TRACE]).ok())
}

#[test]
fn one_command_patches_a_file_and_a_header_and_a_second_replaces_that() {
    let scratch = program();
    let line = format!("{TUNE} --function blend --function climb --max-candidates 2 --patch out.patch --json");
    let record = scratch.polyseek(&line).json();
    assert_eq!(record["program_starts"], scratch.read("starts").len());
    let blend = region(&record, "blend");
    assert_eq!(
        json!([blend["calls"], blend["guard_failures"][0]["calls"], blend["classes"][0]["entry"]]),
        json!([51, 3, 1])
    );
    assert!(blend["guard_failures"][0]["reason"].as_str().unwrap().contains("overlap"));
    // The calls whose arrays overlap run the original, and so may the small ones.
    let passing = (blend["gain"]["guard_share"].as_f64().unwrap() * 51.0).round() as usize;
    assert!([24, 48].contains(&passing), "{blend:#}");
    assert!(record["agreement"] == "the output is the same" && record["speedup_interval"].is_array(), "{record:#}");
    let page = scratch.read("polyseek-out/main-hot/report.html");
    assert!(page.contains("the whole program: ") && page.contains("Dependence graph"));
    scratch.polyseek("report polyseek-out/main-hot -o again.html").ok();
    assert_eq!(scratch.read("again.html"), page);

    let expected = run(&scratch).0;
    apply_patch(&scratch, "out.patch");
    let (printed, branches) = run(&scratch);
    assert!(printed == expected && branches.matches('1').count() == passing + 24, "{printed} {branches}");

    // The first command in the generated file makes the same code again.
    let generated = scratch.read("my headers/kernels.h.climb.polyseek.h");
    let command = generated.lines().find_map(|line| line.trim().strip_prefix("polyseek ")).unwrap();
    scratch.polyseek(command).ok();
    apply_patch(&scratch, "out.patch");
    let code = |text: &str| text.split_once("*/").unwrap().1.to_owned();
    assert_eq!(code(&scratch.read("my headers/kernels.h.climb.polyseek.h")), code(&generated));

    let again = scratch.polyseek(&format!("{TUNE} --max-candidates 1 --seed 2 --patch again.patch --json")).json();
    assert_eq!(region(&again, "blend")["calls"], 51);
    apply_patch(&scratch, "again.patch");
    for file in ["src/kernels.c", "my headers/kernels.h"] {
        assert_eq!(scratch.read(file).matches("polyseek.h").count(), 2);
    }
    assert_eq!(run(&scratch).0, expected);

    // A function that is not tuned keeps its patch, and one whose loops have changed loses it even if nothing is found.
    let edited = scratch.read("src/kernels.c").replace("[i * columns + j] / 2", "[i * columns + j] / 3");
    scratch.write("src/kernels.c", edited);
    let last = scratch.polyseek(&format!("{TUNE} --function blend --arg 0 --max-candidates 1 --patch last.patch"));
    assert!(last.err.contains("takes out kernels.blend.polyseek.h"), "{last:?}");
    apply_patch(&scratch, "last.patch");
    assert_eq!(
        ["src/kernels.c", "my headers/kernels.h"].map(|file| scratch.read(file).matches("polyseek.h").count()),
        [0, 2]
    );
}

#[test]
fn a_change_to_what_the_program_prints_is_dropped_unless_the_check_allows_it() {
    let scratch = program();
    scratch.write("src/kernels.c", KERNELS.replace(r#""done\n""#, r#""done on line %d\n", __LINE__"#));
    let line = format!("{TUNE} --function blend --function climb --max-candidates 1 --out run --json");
    let record = scratch.polyseek(&line).json();
    assert!(
        region(&record, "blend")["unchanged"].as_str().unwrap().contains("`done on line 7` becomes `done on line 9`")
    );
    let patch = scratch.read("run/best.patch");
    assert!(patch.contains("climb.polyseek.h") && !patch.contains("blend.polyseek.h"));

    scratch.polyseek(&format!("{line} --check 'grep absent'")).refused(&["without the patch, --check ended"]);
    let record = scratch.polyseek(&format!("{line} --check 'grep hash' --check-arg 8")).json();
    assert_eq!(record["agreement"], "--check passes, and its output is the same");
    assert!(scratch.read("run/best.patch").contains("blend.polyseek.h"));
    scratch.polyseek(&format!("{line} --arg 3")).refused(&["run holds a run with other arguments"]);
}

#[test]
fn an_interrupted_run_writes_its_best_and_goes_on_without_another_survey() {
    let scratch = program();
    let line = format!("{TUNE} --function blend --max-candidates 12 --patch out.patch");
    let mut command = scratch.command(env!("CARGO_BIN_EXE_polyseek"));
    let child =
        command.args(shlex::split(&line).unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let table = scratch.path("polyseek-out/main-hot/1-kernels.blend-class-1/results.csv");
    wait_until("there is a row", || std::fs::read_to_string(&table).is_ok_and(|rows| rows.contains(",ok,")));
    Scratch::finish(scratch.command("kill").args(["-INT", &child.id().to_string()])).ok();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stdout).contains("interrupted"),
        "{output:?}"
    );
    assert!(scratch.read("out.patch").contains("blend.polyseek.h"));
    let stored = || serde_json::from_str::<Value>(&scratch.read("polyseek-out/main-hot/program.json")).unwrap();
    let (first, rows) = (stored(), std::fs::read_to_string(&table).unwrap());

    scratch.polyseek(&line).ok();
    assert_eq!(json!([stored()["stopped"], stored()["survey"]]), json!(["finished", first["survey"]]));
    assert!(std::fs::read_to_string(&table).unwrap().starts_with(&rows));
}

#[test]
fn a_team_and_a_single_file_work_and_classes_get_their_own_searches() {
    let scratch = Scratch::with(
        r#"#include <stdio.h>
static unsigned char a[1 << 20];
static void shift(int rows, int columns) {
#pragma omp for
  for (int plane = 0; plane < 2; plane++)
    for (int j = 0; j < columns; j++)
      for (int i = 0; i < rows; i++) a[(plane * rows + i) * columns + j] += j;
}
int main(void) {
#pragma omp parallel
  for (int round = 0; round < 30; round++) shift(1000, 520), shift(125, 4160);
  printf("%d\n", a[5001]);
}
"#,
    );
    let expected = scratch.execute("k.c", &[]).ok();
    let mut command = scratch.command(env!("CARGO_BIN_EXE_polyseek"));
    let line = "tune k.c --cflags '-O1 -fopenmp' --threads 2 --hot --max-candidates 2 -o fast.c --json";
    let record = Scratch::finish(command.args(shlex::split(line).unwrap()).env("OMP_WAIT_POLICY", "passive")).json();
    let shift = region(&record, "shift");
    let mut entries: Vec<_> =
        shift["classes"].as_array().unwrap().iter().map(|class| class["entry"].as_u64().unwrap()).collect();
    entries.sort();
    assert_eq!((&shift["calls"], entries), (&json!(60), vec![1, 2]));
    let (printed, branches) = untraced(&scratch.execute("fast.c", &[TRACE]).ok());
    assert!(printed == expected && branches.contains('1'), "{record:#}");
}

#[test]
fn it_works_as_the_only_rank_of_an_mpi_job() {
    // Each start of an MPI program takes most of a second.
    if !(tests_everything() && has("mpirun")) {
        return;
    }
    let scratch = program();
    let main = scratch.read("main.c").replace("  FILE *starts", "  MPI_Init(&argc, &argv);\n  FILE *starts");
    scratch.write("main.c", format!("#include <mpi.h>\n{}", main.replace("  return 0;", "  return MPI_Finalize();")));
    let launch = |ranks: &str| {
        let mut command = scratch.command("mpirun");
        command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        command
            .args(["--oversubscribe", "-n", ranks, env!("CARGO_BIN_EXE_polyseek")])
            .args(shlex::split(TUNE).unwrap());
        Scratch::finish(command.args(["--cc=mpicc", "--function=blend", "--max-candidates=1", "--arg=200", "--json"]))
    };
    assert!(launch("2").err.contains("one of 2 ranks"));
    let record = launch("1").json();
    assert!(region(&record, "blend")["gain"].is_object(), "{record:#}");
}

#[test]
fn several_functions_are_tuned_into_one_file_and_one_recipe() {
    let scratch = Scratch::with(
        "void f(int n, float *x) { for (int i = 0; i < n; i++) x[i] *= 2; }\n\
         void g(int n, float *x) { for (int i = 0; i < n; i++) x[i] += 2; }\n",
    );
    let record =
        scratch.polyseek("tune k.c --function g --function f --param n=100 --max-candidates 1 --out run --json").json();
    assert_eq!(json!([record["regions"][0]["place"], record["regions"][1]["place"]]), json!(["k.c:1:27", "k.c:2:27"]));
    assert!(scratch.read("run/best.recipe").contains(r#"procedure(["g", "f"])"#));
    scratch.write("r.recipe", "procedure(['f', 'g'])\nregion(2)\nunroll(0, 1, 2)\n");
    let lines: Vec<_> = scratch.polyseek("apply k.c --recipe r.recipe").ok().lines().map(String::from).collect();
    assert!(!lines[0].contains("polyseek") && lines[1].contains("polyseek"));
}
