//! `extend` from outside: its functions against copy, call, copy, and its refusals.

#[path = "../common/mod.rs"]
mod common;
mod driver;

use common::{Scratch, has, one_in, quick_or_long, repository};
use driver::{PATTERNS, check};

fn kernel(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("bench_kernels/extend/{name}.c"))).unwrap()
}

/// The code that `extend` adds to a kernel.
fn added(name: &str, patterns: &str) -> String {
    let file = Scratch::with(kernel(name))
        .polyseek(&format!("extend k.c --function {name} --name g --pattern {patterns}"))
        .ok();
    file.strip_prefix(&kernel(name)).unwrap().to_owned()
}

/// Runs each `/* check FUNCTION: ARGUMENTS */` of a file.
fn check_marked(source: &str, sets: &[&[&str]]) {
    let marks = source.lines().filter_map(|line| line.strip_prefix("/* check ")?.strip_suffix(" */")?.split_once(": "));
    assert!(marks.map(|(function, arguments)| check(source, function, arguments, sets)).count() > 0);
}

#[test]
fn the_bundled_kernels_equal_copy_call_copy() {
    let kernels = [
        ("filter", "r float in n*m; w float out n*m; n; m"),
        ("contrast", "r float in n*m; w float out n*m; n; m; 1.3f"),
        ("contrast_sse", "r float in n*m; w float out n*m; n; m; 1.3f"),
        ("mvm_sse", "r float matrix n*m; r float in n; w float out m; n; m"),
        ("merge_sort", "u float data n; x float spare n/2; n"),
        ("sum", "r float in n; n"),
        ("sum_recursive", "r float in n; n"),
        ("prefix_sum", "r float in n; w float out n; n"),
        ("fft", "r float in 16*n; w float out 16*n; n"),
    ];
    for (name, arguments) in one_in(4, kernels) {
        check(&kernel(name), name, arguments, &PATTERNS);
    }
}

#[test]
fn pointers_are_followed() {
    check_marked(include_str!("pointers.c"), &PATTERNS[1..quick_or_long(2, 4)]);
}

#[test]
fn every_kind_of_load_and_store_is_kept() {
    check_marked(include_str!("vectors.c"), &one_in(3, [&PATTERNS[..4], &PATTERNS[5..6]].concat()));
    if std::arch::is_x86_feature_detected!("avx") {
        check_marked(include_str!("avx.c"), &PATTERNS[1..quick_or_long(2, 4)]);
    }
}

#[test]
fn the_new_code_reads_as_it_would_be_written() {
    insta::assert_snapshot!("stride_and_scale", added("sum_recursive", "in:stride,in:scale"));
    insta::assert_snapshot!("rows_and_runs", added("contrast", "in:block"));
    insta::assert_snapshot!("vectors", added("contrast_sse", "in:block,out:permute"));
}

#[test]
fn the_new_code_compiles_without_warnings() {
    for (name, patterns) in [
        ("mvm_sse", "matrix:block,in:scale,out:permute"),
        ("contrast_sse", "in:block,in:scale-vector,out:block"),
        ("merge_sort", "data:block"),
        ("fft", "in:stride,out:scale-vector"),
    ] {
        let scratch = Scratch::with(kernel(name) + &added(name, patterns));
        for compiler in ["gcc", "clang"].into_iter().filter(|compiler| has(compiler)) {
            Scratch::finish(scratch.command(compiler).args(["-c", "-O1", "-Wall", "-Wextra", "-Werror", "k.c"])).ok();
        }
    }
}

#[test]
fn parameters_follow_the_order_of_the_options() {
    let scratch = Scratch::with("void f(const double *a, double *b, int a_index) { b[a_index] = a[0]; }");
    let line = "extend k.c --function f --name g --pattern b:scale --pattern a:block --pattern b:scale-vector,a:permute,a:stride";
    let expected = "void g(const double *a, double *b, int a_index, double b_factor, long a_block, long a_stride, \
                    const double *b_factors, const int *a_index2, long a_stride2);\n";
    assert_eq!(scratch.polyseek(&format!("{line} -o out.c")).ok(), expected);
    assert_eq!(scratch.polyseek(&format!("{line} --json")).json()["code"], scratch.read("out.c"));
}

#[test]
fn macros_keep_their_meaning_or_stop_the_build() {
    let source = "#ifndef N\r\n#define N 2\r\n#define T float\r\n#endif\r\n#ifndef AT\r\n#define AT(i) a[(i) + 1]\r\n#endif\r\n\
        static T last(T *a);\r\nT f(T *a) { T k = 0; for (int i = 0; i < N; i++) k += AT(i);\r\n#ifdef MORE\r\nk++;\r\n#endif\r\n\
        return k + last(a); } /* \u{e9} */\r\n#define k 100\r\nstatic T last(T *a) { return *a * k; }\r\n\
        int main(void) { T a[] = {1, 2, 3, 4, 5, 6, 7}; __builtin_printf(\"%g %d\", (double)g(a, -1 + 3, 0.1), k); }\r\n";
    let scratch = Scratch::with(source.replace("int main", "T g(T *, long, T);\r\nint main"));
    scratch.polyseek("extend k.c --function f --name g --pattern a:stride,a:scale -o out.c").ok();
    assert!(!scratch.read("out.c").replace("\r\n", "").contains('\n'));
    assert_eq!(scratch.execute("out.c", &[]).ok(), "10.8 100");
    assert_eq!(scratch.execute("out.c", &["-DN=3", "-DT=double"]).ok(), "11.5 100");
    for flag in ["-DMORE", "-DAT(i)=a[i]"] {
        assert!(scratch.execute("out.c", &[flag]).err.contains("run polyseek extend again"));
    }
}

#[test]
fn what_is_unsafe_is_refused_at_its_place() {
    for (body, kind, at, words) in [
        ("other(a + 1);", "stride", "a + 1", "escapes into a call of `other`"),
        ("call(a);", "stride", "a)", "escapes into a call of `call`"),
        ("as_number(a);", "stride", "a)", "takes no pointer there"),
        ("global = a;", "stride", "a;", "escapes"),
        ("struct { float *p; } s = {a};", "block", "a}", "escapes"),
        ("float *p = a, **q = &p;", "stride", "p;", "escapes"),
        ("static float *p; p = a;", "stride", "static", "static variable"),
        ("n = (long)a & 15;", "stride", "a &", "escapes"),
        ("__asm__(\"\" : : \"m\"(*a));", "stride", "a))", "escapes"),
        ("float *p = a; if (n) p = b; *p = 1;", "stride", "p = b", "`p` has two origins"),
        ("float *p = b; p = a;", "permute", "*p = b", "`p` has two origins"),
        ("*(n ? a : b) = 1;", "stride", "(n ?", "two origins"),
        ("b = a;", "stride", "b = a", "`b` has two origins"),
        ("a = b;", "stride", "a = b", "`a` has two origins"),
        ("while (a < b) *a++ = 0;", "stride", "a < b", "another origin"),
        ("n = a - b;", "stride", "a - b", "another origin"),
        ("n = *(int *)a;", "stride", "*(int", "accessed as `int`"),
        ("n = ((char *)a)[1];", "stride", "((char", "accessed as `char`"),
        ("float (*p)[n] = (void *)a; n++; p[1][0] = 0;", "stride", "1][0]", "one step"),
        ("a[1] = a[0];", "scale", "a[1]", "both read (line 6) and written"),
        ("*a += 1;", "scale-vector", "*a", "both read"),
    ] {
        let scratch = Scratch::with(format!(
            "void other(float *), (*call)(float *);\nfloat *global;\nvoid as_number(long x) {{}}\n\n\
             void f(float *a, float *b, int n) {{\n{body}\n}}\n"
        ));
        let ran = scratch.polyseek(&format!("extend k.c --function f --pattern a:{kind} --name g -o out.c"));
        ran.refused(&[&format!("k.c:6:{}:", body.find(at).unwrap() + 1), words]);
        assert!(!scratch.path("out.c").exists());
    }
}

#[test]
fn a_bad_request_is_refused_and_loses_nothing() {
    let source = "struct s { int x; } taken;\nvoid f(float *a, float **p, struct s *s, int n) { int *x = &s->x; }\n\
        void old(a) float *a; { }\nvoid dots(float *a, ...) { }\nfloat *back(float *a) { return a; }\n\
        void omp(float *a) {\n#pragma omp simd aligned(a)\nfor (int i = 0; i < 9; i++) a[i] = 0; }\n";
    let scratch = Scratch::with(source);
    for (function, rest, words) in [
        ("nothing", "a:stride --name g", "defines no function `nothing`"),
        ("f", "z:stride --name g", "its arrays are a, p, s"),
        ("f", "n:stride --name g", "not an array"),
        ("f", "p:stride --name g", "not an array"),
        ("f", "s:stride --name g", "part of an element"),
        ("f", "a:stride --name old", "already a function"),
        ("f", "a:stride --name 'g h'", "not a C name"),
        ("f", "a:stride --name taken", "does not compile with `taken` added"),
        ("f", "a:stride --name g -o ./k.c", "would overwrite"),
        ("f", "a:stride --name g --bench", "no value for `p`"),
        ("old", "a:stride --name g", "no types"),
        ("dots", "a:stride --name g", "`...`"),
        ("back", "a:stride --name g", "returned"),
        ("omp", "a:stride --name g", "k.c:7:"),
    ] {
        scratch.polyseek(&format!("extend k.c --function {function} --pattern {rest}")).refused(&[words]);
    }
    let unknown = scratch.polyseek("extend k.c --function f --pattern a:gather --name g");
    assert!(unknown.status == Some(2) && unknown.err.contains("scale-vector") && scratch.read("k.c") == source);
}

#[test]
fn bench_finds_the_lengths_and_times_both_sides() {
    let scratch = Scratch::with(kernel("mvm_sse") + "int main(void) { return 1; }\n");
    let line = "extend k.c --function mvm_sse --name g --pattern matrix:block,in:permute,in:scale,out:scale-vector --cflags=-O1 --bench";
    let found = &scratch.polyseek(&format!("{line} --param width=30,height=7,matrix_block=6 --json")).json()["bench"];
    assert_eq!(found["lengths"], serde_json::json!({"matrix": 210, "in": 30, "out": 7}));
    assert_eq!((&found["values"]["matrix_block"], &found["values"]["matrix_stride"]), (&6.into(), &48.into()));
    assert!(["copying_seconds", "fused_seconds", "speedup"].iter().all(|key| found[key].as_f64().unwrap() > 0.0));
    scratch.polyseek(&format!("{line} --param width=30")).refused(&["--param height=NUMBER"]);
    scratch.polyseek(&format!("{line} --param width=3,height=3,depth=3")).refused(&["--param depth"]);
    scratch.polyseek(&format!("{line} --param width=3,height=3,matrix_block=0")).refused(&["out of range"]);

    scratch.write("k.c", "int getpid(void);\nint f(float *a) { return *a + getpid(); }");
    scratch
        .polyseek("extend k.c --function f --name g --pattern a:stride --bench -o out.c")
        .refused(&["different results"]);
    assert!(scratch.read("out.c").contains("a_stride"));
}

#[test]
fn tune_accepts_a_result_that_is_a_static_control_part() {
    // Over blocks, the one loop of a copy ends on data.
    let copy = "void filter(int n, const float *in, float *out) {\n#pragma scop\nfor (int i = 0; i < n; i++) out[i] = in[i];\n#pragma endscop\n}\n";
    let scratch = Scratch::with(kernel("filter"));
    scratch.write("copy.c", copy);
    for (file, patterns, regions) in [
        ("k.c", "in:stride,out:stride,out:scale", 2),
        ("k.c", "in:permute,in:scale-vector", 2),
        ("k.c", "in:block", 2),
        ("copy.c", "in:block", 1),
    ] {
        let ran = scratch.polyseek(&format!("extend {file} --function filter --name g --pattern {patterns} -o out.c"));
        assert_eq!(ran.err.contains("no #pragma scop"), regions == 1, "{patterns}: {}", ran.err);
        assert_eq!(scratch.polyseek("deps out.c --json").json()["regions"].as_array().unwrap().len(), regions);
    }
    scratch.polyseek("extend k.c --function filter --name g --pattern in:stride,out:stride,out:scale -o out.c").ok();
    let sizes = "width=20,height=9,in_stride=3,out_stride=2";
    scratch.polyseek(&format!("tune out.c --region 2 --param {sizes} --cflags=-O1 --max-candidates 3 --out run")).ok();
    assert!(
        scratch.column("run", "status").contains(&"ok".into())
            && !scratch.column("run", "status").contains(&"wrong".into())
    );
}
