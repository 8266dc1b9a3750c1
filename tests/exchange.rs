//! `export` and `apply --import`, and the spaces of `explore` beyond one split.

mod common;

use common::{Scratch, has, matmult};

const PROGRAM: &str = "int printf(const char *, ...);
static double A[40][40], x[40], y[40];
void kernel(int n) {
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 0; j < n; j++) A[i][j] = A[i - 1][j] * 0.5 + x[j];
    for (int i = n - 1; i >= 0; i--) y[i] = A[i][3];
#pragma endscop
}
int main(int count, char **words) {
    for (int i = 0; i < 40; i++) x[i] = i;
    kernel(36 + count + !words);
    for (int i = 0; i < 40; i++) printf(\"%a \", y[i] + A[9][i]);
}
";

#[test]
fn a_recipes_order_goes_out_and_comes_back_in_each_format() {
    let scratch = Scratch::with(PROGRAM);
    scratch.write("r", "tile(0, 2, 8, 1); unroll(0, 3, 2)");
    let expected = scratch.execute("k.c", &[]).ok();
    for format in ["openscop", "jscop", "isl"] {
        let ran = scratch.polyseek(&format!("export k.c --format {format} --recipe r -o s"));
        assert!(ran.err.contains("not unrolling"), "{}", ran.err);
        let clean = scratch.polyseek("apply k.c --import s").ok();
        assert!(clean.contains("floor(j/8)"), "{clean}");
        scratch.write("s", format!("\u{feff}{}\r\n\r\n", scratch.read("s").replace('\n', "\r\n")));
        scratch.polyseek("apply k.c --import s -o out.c").ok();
        assert_eq!((scratch.read("out.c"), scratch.execute("out.c", &[]).ok()), (clean, expected.clone()));
    }
    scratch.polyseek("apply k.c --import s -o s").refused(&["s"]);
    scratch.write("s", scratch.read("s").replace("-> [(i)]", "-> [(-i)]"));
    scratch.polyseek("apply k.c --import s").refused(&["dependence"]);
    scratch.write("s", " ".repeat(5 << 20));
    scratch.polyseek("apply k.c --import s").refused(&["at most 4 MB"]);
}

#[test]
fn polly_takes_a_schedule_that_is_put_into_its_own_file() {
    if !has("clang-19") {
        return;
    }
    let scratch = Scratch::with(PROGRAM);
    let options = [
        "-polly",
        "-polly-position=early",
        "-polly-optimizer=none",
        "-polly-stmt-granularity=store",
        "-polly-process-unprofitable",
        "-polly-only-func=kernel",
    ];
    let build = |last: &str| {
        let flags: Vec<_> = options.iter().chain([&last]).flat_map(|option| ["-mllvm", option]).collect();
        scratch.compile(
            "clang-19",
            "k.c",
            &[&["-O3", "-ffp-contract=off", "-fno-discard-value-names"], &flags[..]].concat(),
        )
    };
    build("-polly-export").ok();
    let files =
        std::fs::read_dir(scratch.path(".")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let file = files.into_iter().find(|name| name.ends_with(".jscop")).unwrap();
    scratch.polyseek(&format!("apply k.c --import '{file}'")).ok();
    scratch.write("r", "tile(0, 2, 8, 1); reverse([1], 1)");
    scratch.polyseek(&format!("export k.c --format jscop --recipe r --into '{file}' -o '{file}'")).ok();
    let built = build("-polly-import");
    assert!(built.status == Some(0) && built.err.contains("Reading JScop"), "{}", built.err);
    let printed = Scratch::finish(&mut scratch.command(scratch.path("program"))).ok();
    assert_eq!(printed, scratch.execute("k.c", &[]).ok());

    scratch.write(&file, scratch.read(&file).replace("(i0 + 1)", "(-i0)"));
    assert!(build("-polly-import").err.contains("changes the dependences"), "{}", scratch.read(&file));
}

#[test]
fn a_heuristic_searches_across_splits_and_its_rows_are_different_programs() {
    let scratch = matmult();
    let line = "explore k.c --param n=12 --cflags=-O1 --repeats 1 --strategy model --max-candidates 10";
    scratch.polyseek(&format!("{line} --out run")).ok();
    let schedules = scratch.column("run", "schedule");
    assert_eq!(schedules[0], "S0: (0, i, 0, j, 0, 0, 0); S1: (0, i, 0, j, 1, k, 0)");
    assert!(scratch.column("run", "status").iter().all(|status| ["ok", "slow"].contains(&&**status)), "{schedules:?}");
    assert_eq!(scratch.summary("run")["split"], "any");

    scratch.polyseek(&format!("{line} --split 0 --out old")).ok();
    assert!(scratch.polyseek(&format!("{line} --out old")).err.contains("going on from the 10 rows"));
    scratch.polyseek("explore k.c --param n=12 --strategy exhaustive --split any").refused(&["one split"]);
    scratch.polyseek("explore k.c --param n=12 --split any --bounds=1,2,0,0,0,0").refused(&["--split 1"]);
}

#[test]
fn a_small_fusion_space_is_timed_whole_and_may_be_tiled() {
    let scratch = matmult();
    let line = "explore k.c --param n=40 --cflags=-O1 --repeats 1 --space fusion";
    scratch.polyseek(&format!("{line} --out plain")).ok();
    assert_eq!(scratch.column("plain", "part.S1"), ["0", "1"]);
    scratch.polyseek(&format!("{line} --tiled --out tiled")).ok();
    assert_eq!(scratch.column("tiled", "schedule"), scratch.column("plain", "schedule"));
    assert!(scratch.column("tiled", "status").iter().all(|status| ["ok", "same"].contains(&&**status)));
    scratch.polyseek(&format!("{line} --strategy genetic")).refused(&["affine space"]);
}

#[test]
fn a_schedule_whose_first_tiling_is_illegal_still_gets_code() {
    let scratch = Scratch::new();
    scratch.write(
        "k.c",
        "void k(int n, int m, double x[40], double B[40][40]) {\n#pragma scop\n\
         for (int i = n; i > 0; i -= 2) for (int j = 0; j < m; j++) x[j] += B[i][j];\n#pragma endscop\n}\n",
    );
    let line = "explore k.c --param n=30,m=30 --cflags=-O1 --repeats 1 --bounds=-1,1,0,0,0,0 --tiled";
    scratch.polyseek(&format!("{line} --split any --max-candidates 12 --out run")).ok();
    let statuses = scratch.column("run", "status");
    assert!(statuses.len() > 3 && statuses.iter().all(|status| ["ok", "same"].contains(&&**status)), "{statuses:?}");
}
