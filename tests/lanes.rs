//! What `tune` does beyond tiles: small values, pipelines and the machine's own instructions.

mod common;

use common::{Scratch, TRACE, untraced};

/// A strided window with a padding. The program calls it once more with another stride.
const WINDOW: &str = "int printf(const char *, ...);
void slide(int rows, int n, int size, int stride, const float *in, const float *taps, float *out) {
#pragma scop
    for (int r = 0; r < rows; r++)
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int k = 0; k < size; k++)
                if (x * stride + k >= 1 && x * stride + k <= n) sum += in[r * n + x * stride + k - 1] * taps[k];
            out[r * n + x] = sum;
        }
#pragma endscop
}
static float in[4000], out[4000], taps[3] = {0.25f, 0.5f, 0.125f};
int main(void) {
    for (int at = 0; at < 4000; at++) in[at] = at % 13;
    for (int stride = 2; stride > 0; stride--) {
        slide(40, 100, 3, stride, in, taps, out);
        for (int at = 0; at < 4000; at++) printf(\"%a \", out[at]);
    }
}
";

#[test]
fn specialised_loops_run_only_for_their_values() {
    let scratch = Scratch::with(WINDOW);
    scratch.write("r", "specialize([\"size\", \"stride\"], [3, 2]); print_code()");
    let ran = scratch.polyseek("apply k.c --recipe r -o out.c");
    assert!(ran.err.contains("2 * x") && !ran.err.contains("stride"), "{}", ran.err);
    let (output, branches) = untraced(&scratch.execute("out.c", &[TRACE]).ok());
    assert!(output == scratch.execute("k.c", &[]).ok());
    assert_eq!(branches, "10");

    for (recipe, words) in [
        ("specialize(\"depth\", 3)", "`depth`"),
        ("specialize(\"sum\", 0)", "`sum`"),
        ("specialize(\"taps[0]\", 1)", "plain names"),
        ("specialize(\"size\", -1)", "from 0 to"),
        ("specialize([\"size\", \"stride\"], [3])", "one number for each"),
        ("expand(\"sum_1\"); specialize(\"size\", 3)", "comes too late"),
        ("coalesce(1, 2)", "cannot coalesce"),
        ("coalesce(1, 3)", "cannot coalesce"),
        ("contract(\"out\")", "cannot contract `out`"),
    ] {
        scratch.write("r", recipe);
        scratch.polyseek("apply k.c --recipe r").refused(&[words]);
    }
}

#[test]
fn tune_specialises_for_small_values_unless_told_not_to() {
    let scratch = Scratch::with(WINDOW);
    let steps = |folder: &str, options: &str| {
        scratch.polyseek(&format!("tune k.c --cflags=-O1 --max-candidates 2 --out {folder} {options}")).ok();
        scratch.column(folder, "schedule")
    };
    let specialised = steps("some", "");
    assert!(specialised[0].contains("specialize([\"size\", \"stride\"], [3, 2])"), "{specialised:?}");
    assert!(steps("any", "--general").iter().all(|steps| !steps.contains("specialize")));
    assert_eq!(scratch.polyseek("apply k.c --recipe some/best.recipe").ok(), scratch.read("some/best.c"));
}

#[test]
fn an_early_candidate_of_a_pipeline_keeps_only_a_ring_of_rows() {
    let scratch = Scratch::with(
        "void blur(int h, int w, float in[h][w], float out[h][w]) {
             float across[h][w];
         #pragma scop
             for (int y = 0; y < h; y++) for (int x = 1; x < w - 1; x++) across[y][x] = in[y][x - 1] + in[y][x + 1];
             for (int y = 1; y < h - 1; y++) for (int x = 1; x < w - 1; x++) out[y][x] = across[y - 1][x] + across[y + 1][x];
         #pragma endscop
         }\n",
    );
    scratch.polyseek("tune k.c --param h=60,w=100 --cflags=-O1 --max-candidates 2 --out run").ok();
    assert!(scratch.column("run", "status").iter().all(|status| status != "wrong"));
    let has_ring = |steps: &String| {
        scratch.write("r", steps);
        scratch.polyseek("apply k.c --recipe r").ok().contains("% 3")
    };
    assert!(scratch.column("run", "schedule").iter().any(has_ring));
}

#[test]
fn the_guard_does_not_test_a_privatised_scalar() {
    let scratch = Scratch::with(
        "int printf(const char *, ...);
         void pick(int n, int m, const int *in, int *out) {
         #pragma scop
             for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
                 int own = in[i * m + j];
                 if (own < 0) own = 0;
                 if (own > 2 || in[i * m + m - 1 - j] > 3) own = 1;
                 out[i * m + j] = own;
             }
         #pragma endscop
         }
         int main(void) {
             int in[6] = {1, 9, 2, 3, 0, 5}, out[6];
             pick(2, 3, in, out);
             for (int at = 0; at < 6; at++) printf(\"%d \", out[at]);
         }\n",
    );
    scratch.write("r", "privatize(\"own_1\")");
    scratch.polyseek("apply k.c --recipe r -o out.c").ok();
    let (output, branches) = untraced(&scratch.execute("out.c", &[TRACE]).ok());
    assert!(output == scratch.execute("k.c", &[]).ok());
    assert_eq!(branches, "1");
}

/// The steps of the first candidates for a kernel, none of which is wrong.
fn first_candidates(source: &str, options: &str) -> Vec<String> {
    let scratch = Scratch::with(source);
    scratch.polyseek(&format!("tune k.c --cflags=-O1 --out run {options}")).ok();
    assert!(scratch.column("run", "status").iter().all(|status| status != "wrong"));
    scratch.column("run", "schedule")
}

#[test]
fn a_workspace_of_the_callers_is_written_back_but_a_result_is_not() {
    let candidates = first_candidates(
        "void solve(int h, int w, double a[h][w], double out[h][w], double *work) {
         #pragma scop
             for (int y = 0; y < h; y++) {
                 work[0] = 1;
                 for (int x = 1; x < w; x++) work[x] = a[y][x] / (2 + work[x - 1] * work[x - 1]);
                 for (int x = 0; x < w; x++) out[y][x] = 0;
                 for (int x = w - 2; x >= 0; x--) out[y][x] += work[x] * out[y][x + 1] + 1;
             }
         #pragma endscop
         }\n",
        "--param h=61,w=30 --max-candidates 2",
    );
    let in_lanes = |steps: &String| steps.contains("expand(\"work\", write_back=1)") && steps.contains("vectorize(");
    assert!(candidates.iter().any(in_lanes), "{candidates:?}");
    assert!(candidates.iter().all(|steps| !steps.contains("expand(\"out\"")), "{candidates:?}");
}

#[test]
fn an_early_candidate_of_a_stencil_runs_diamonds_in_parallel() {
    let candidates = first_candidates(
        "void smooth(int steps, int n, double a[n][n], double b[n][n]) {
         #pragma scop
             for (int t = 0; t < steps; t++) {
                 for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
                     b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
                 for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
                     a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]) / 4;
             }
         #pragma endscop
         }\n",
        "--param steps=40,n=150 --threads 2 --max-candidates 3",
    );
    let has_diamonds = |steps: &String| steps.contains("floor((2 * t - i)/64)") && steps.contains("parallel(0, 2");
    assert!(candidates.iter().any(has_diamonds), "{candidates:?}");
}

#[test]
fn an_early_candidate_updates_a_copy_of_a_panel_of_columns() {
    let candidates = first_candidates(
        "void project(int m, int n, double a[m][n], double q[m][n], double r[n][n]) {
         #pragma scop
             for (int k = 0; k < n; k++) {
                 for (int i = 0; i < m; i++) q[i][k] = a[i][k] / 64;
                 for (int j = k + 1; j < n; j++) {
                     r[k][j] = 0;
                     for (int i = 0; i < m; i++) r[k][j] += q[i][k] * a[i][j];
                     for (int i = 0; i < m; i++) a[i][j] -= q[i][k] * r[k][j];
                 }
             }
         #pragma endscop
         }\n",
        "--param m=50,n=61 --max-candidates 1",
    );
    assert!(candidates[0].contains("datacopy(") && candidates[0].contains("\"a\""), "{candidates:?}");
}

#[test]
fn an_early_candidate_of_a_batch_transposes_its_problems_into_lanes() {
    let candidates = first_candidates(
        "void solve(int count, int n, float l[count][n][n], float x[count][n]) {
         #pragma scop
             for (int b = 0; b < count; b++) for (int i = 0; i < n; i++) {
                 for (int k = 0; k < i; k++) x[b][i] -= l[b][i][k] * x[b][k];
                 x[b][i] /= l[b][i][i];
             }
         #pragma endscop
         }\n",
        "--param count=203,n=24 --max-candidates 4",
    );
    assert!(candidates.iter().any(|steps| steps.contains("\"x\", False, 0")), "{candidates:?}");
}

#[test]
fn a_register_tile_takes_in_a_loop_around_two_nests() {
    let candidates = first_candidates(
        "void layer(int rows, int n, double x[rows][n], double w[n][n], double y[rows][n]) {
             double row[n];
         #pragma scop
             for (int r = 0; r < rows; r++) {
                 for (int j = 0; j < n; j++) { row[j] = 0; for (int k = 0; k < n; k++) row[j] += x[r][k] * w[k][j]; }
                 for (int j = 0; j < n; j++) y[r][j] = row[n - 1 - j];
             }
         #pragma endscop
         }\n",
        "--param rows=60,n=96 --max-candidates 2",
    );
    let in_source_loops = |steps: &&String| steps.contains("S1: (r, 0, j, 1, k)");
    assert!(candidates.iter().filter(in_source_loops).any(|steps| steps.contains("unroll(1, 1, ")), "{candidates:?}");
}

#[test]
fn a_rounding_to_float_survives_unrolling() {
    let scratch = Scratch::with(
        "int printf(const char *, ...);
         __attribute__((noinline)) void narrow(int n, const double *restrict x, double *restrict y) {
         #pragma scop
             for (int i = 0; i < 2 * n; i++) y[i] = (float)x[i];
         #pragma endscop
         }
         int main(int count, char **words) {
             double x[4] = {0.1, 0.2, 0.3, 0.7}, y[4];
             narrow(count + 1, x, y);
             for (int at = 0; at < 4; at++) printf(\"%a \", y[at]);
         }\n",
    );
    scratch.write("r", "unroll(0, 1, 4)");
    scratch.polyseek("apply k.c --recipe r -o out.c").ok();
    let rounded = "0x1.99999ap-4 0x1.99999ap-3 0x1.333334p-2 0x1.666666p-1 ";
    assert_eq!(scratch.execute("out.c", &["-O2", "-march=native", "-fno-sanitize=all"]).ok(), rounded);
    scratch.write("r", "peel(0, 1, 2)");
    scratch.polyseek("apply k.c --recipe r -o out.c").ok();
    assert_eq!(scratch.execute("out.c", &["-O2", "-march=native", "-fno-sanitize=all"]).ok(), rounded);
}

#[test]
fn a_rounding_follows_the_type_of_a_rebuild() {
    let scratch = Scratch::with(
        "int printf(const char *, ...);
         #ifndef REAL
         #define REAL float
         #endif
         int main(void) {
             REAL x[40];
             double y[40];
             for (int i = 0; i < 40; i++) x[i] = 1.0 / (i + 3);
         #pragma scop
             for (int i = 0; i < 40; i++) { y[i] = (REAL)(x[i] / 7.0); x[i] *= 0.1; }
         #pragma endscop
             for (int i = 0; i < 40; i++) printf(\"%a %a \", (double)x[i], y[i]);
         }\n",
    );
    scratch.write("r", "unroll(0, 1, 2)");
    assert!(scratch.polyseek("apply k.c --recipe r").ok().contains("ps_rounded("));
    scratch.polyseek("apply k.c --recipe r -o out.c").ok();
    for ty in ["-DREAL=float", "-DREAL=double", "-DREAL=long double"] {
        assert_eq!(scratch.execute("out.c", &[ty]).ok(), scratch.execute("k.c", &[ty]).ok(), "{ty}");
    }
}

#[test]
fn generated_data_fits_an_extent_that_depends_on_a_test() {
    let scratch = Scratch::with(
        "void f(int n, int odd, double *x) {
         #pragma scop
             for (int i = 0; i < n; i++) for (int j = 0; j < (i == odd ? 5 : 4); j++) x[j] += i;
         #pragma endscop
         }\n",
    );
    scratch.polyseek("tune k.c --param n=100,odd=34 --cflags=-O1 --max-candidates 1 --out run").ok();
    assert!(["ok", "slow"].contains(&&*scratch.column("run", "status")[0]), "{}", scratch.read("run/results.csv"));
}

#[test]
fn a_search_builds_the_whole_code_if_a_loop_was_not_idle_after_all() {
    // Only ten rows of a million reach the second loop.
    let scratch = Scratch::with(
        "void f(int n, int m, double *x) {
         #pragma scop
             for (int i = 0; i < n; i++) { x[0] += i; if (i % 99991 == 70000) for (int j = 0; j < m; j++) x[j] *= 2; }
         #pragma endscop
         }\n",
    );
    scratch.write("r", "U = param(4, 2, 4)\nunroll(1, 2, U)");
    scratch.polyseek("tune k.c --recipe r --param n=1000000,m=9 --cflags=-O1 --max-candidates 3 --out run").ok();
    let statuses = scratch.column("run", "status");
    assert!(statuses.len() == 3 && statuses.iter().all(|status| status == "ok" || status == "slow"), "{statuses:?}");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn extremes_and_clamps_get_the_machines_instructions_only_where_those_are_exact() {
    let instructions = |ty: &str, lanes: usize, statement: &str, target: &str| {
        let scratch = Scratch::with(format!(
            "void f(const {ty} *restrict x, const {ty} *restrict y, {ty} *restrict out) {{\n#pragma scop\n\
             for (int i = 0; i < 640; i++) {statement}\n#pragma endscop\n}}\n"
        ));
        let own = if statement.contains("own") { "privatize(\"own_1\"); " } else { "" };
        scratch.write("r", format!("{own}vectorize(0, 1, {lanes})"));
        scratch.polyseek("apply k.c --recipe r -o out.c").ok();
        let flags = ["-O2", "-fno-tree-vectorize", "-fno-sanitize=all", &format!("-march={target}")];
        scratch.compile("gcc", "out.c", &[&flags[..], &["-c"]].concat()).ok();
        scratch.compile("gcc", "out.c", &[&flags[..], &["-S"]].concat()).ok();
        let assembly = scratch.read("program");
        let names = ["vmaxps", "vminps", "vpmaxsd", "vpminsd", "vpminsw", "vpmaxsw", "vpmaxsq"];
        let is_wide = |line: &&str| line.contains("%ymm") || line.contains("%zmm");
        let is_used = |name: &&str| assembly.lines().filter(is_wide).any(|line| line.contains(name));
        names.into_iter().filter(is_used).collect::<Vec<_>>().join(" ")
    };
    let greater = "out[i] = x[i] > y[i] ? x[i] : y[i];";
    assert_eq!(instructions("float", 8, greater, "haswell"), "vmaxps");
    assert_eq!(instructions("float", 16, &greater.replace('>', "<"), "skylake-avx512"), "vminps");
    assert_eq!(instructions("float", 8, &greater.replace('>', ">="), "haswell"), "");
    assert_eq!(instructions("int", 8, &greater.replace('>', ">="), "haswell"), "vpmaxsd");
    assert_eq!(instructions("long", 8, greater, "skylake-avx512"), "vpmaxsq");
    let record = "{ int own = x[i]; if (y[i] < own) own = y[i]; out[i] = own; }";
    assert_eq!(instructions("int", 8, record, "haswell"), "vpminsd");
    let rectified = "{ float own = x[i]; if (own < 0) own = 0; out[i] = own; }";
    assert_eq!(instructions("float", 8, rectified, "haswell"), "vmaxps");
    let saturated = "out[i] = x[i] - y[i] < 0 ? 0 : x[i] - y[i] > 200 ? 200 : x[i] - y[i];";
    assert_eq!(instructions("unsigned char", 16, saturated, "haswell"), "vpminsw vpmaxsw");
}

/// The machine that runs the tests may lack these units, so their macros are only compiled.
#[cfg(target_arch = "x86_64")]
#[test]
fn each_target_gets_its_own_instructions() {
    let scratch = Scratch::with(
        "#include <math.h>
         void f(int n, const unsigned char *a, const signed char *b, float *out) {
         #pragma scop
             for (int j = 0; j < n; j++) {
                 int sum = 0;
                 for (int k = 0; k < 4; k++) sum += a[k] * b[k * n + j];
                 if (sum > 0) out[j] = floorf(sqrtf(sum));
             }
         #pragma endscop
         }\n",
    );
    let targets: [(&str, i64, &[&str]); 4] = [
        ("haswell", 8, &["vpmaddwd", "vsqrtps", "vroundps", "vpmaskmovd"]),
        ("skylake-avx512", 16, &["vpmaddwd", "vsqrtps", "vrndscaleps", "{%k"]),
        ("cascadelake", 16, &["vpdpbusd"]),
        ("x86-64", 4, &["sqrtps"]),
    ];
    for (target, lanes, instructions) in targets {
        let steps = "expand(\"sum_1\"); contract(\"sum_1_each1\"); unroll(1, 2, 4); mask(0, 1)";
        scratch.write("r", format!("{steps}; vectorize(0, 1, {lanes})"));
        scratch.polyseek("apply k.c --recipe r -o out.c").ok();
        let march = format!("-march={target}");
        scratch.compile("gcc", "out.c", &["-O2", "-c", &march]).ok();
        scratch.compile("gcc", "out.c", &["-O2", "-S", &march]).ok();
        let assembly = scratch.read("program");
        assert!(instructions.iter().all(|name| assembly.contains(name)), "{target}: {assembly}");
    }
}
