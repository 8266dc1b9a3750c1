//! Whole programs that must be transformed correctly, and regions that must be refused.

mod common;

use std::collections::HashSet;
use std::path::Path;

use common::{Scratch, TRACE, c_files, has, repository, untraced};
use rayon::prelude::*;

/// The rest of each line that begins with `prefix`.
fn annotations<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix(prefix))
}

/// `// branches: 10` gives the branch that each entry to a region must take, 1 for the generated
/// loops. `// rebuild: FLAGS => 10` does the same for another build; there `-` is no guard at all, and
/// `?` is 0 only for vector code. `// options:` go to polyseek.
fn check_program(case: &Path) {
    let (scratch, text) = (Scratch::new(), std::fs::read_to_string(case).unwrap());
    let variants = scratch
        .variants(&format!("'{}' {}", case.display(), annotations(&text, "// options: ").collect::<String>()), 2);
    let different: HashSet<_> = variants.iter().map(|path| std::fs::read(path).unwrap()).collect();
    assert!(different.len() > 1, "{}", case.display());
    let usual = ("", annotations(&text, "// branches: ").next().unwrap());
    for (flags, branches) in
        [usual].into_iter().chain(annotations(&text, "// rebuild: ").map(|line| line.split_once(" => ").unwrap()))
    {
        let flags: Vec<_> = flags.split_whitespace().chain([TRACE]).collect();
        let expected = scratch.execute(case, &flags).ok();
        for variant in &variants {
            let ran = scratch.execute(variant, &flags);
            let has_vectors = std::fs::read_to_string(variant).unwrap().contains("__vector_size__");
            let wanted =
                (expected.clone(), branches.replace('-', "").replace('?', if has_vectors { "0" } else { "1" }));
            assert_eq!(untraced(&ran.out), wanted, "{} {flags:?}: {}", variant.display(), ran.err);
        }
    }
    for compiler in ["gcc", "clang"].into_iter().filter(|compiler| has(compiler)) {
        let warnings = |source: &Path| {
            scratch
                .compile(
                    compiler,
                    source,
                    &["-c", "-O1", "-Wall", "-Wextra", "-Wno-unknown-pragmas", "-Wno-unused-command-line-argument"],
                )
                .err
        };
        let kinds = |text: String| {
            text.lines()
                .filter_map(|line| line.split_once(" warning: ").or(line.split_once(" error: ")))
                .map(|parts| parts.1.to_owned())
                .collect::<HashSet<_>>()
        };
        let old = kinds(warnings(case));
        for variant in &variants {
            assert!(kinds(warnings(variant)).is_subset(&old), "{}: {}", case.display(), warnings(variant));
        }
    }
}

#[test]
fn accepted_programs_keep_their_results_and_take_the_expected_branch() {
    let cases = c_files(repository("tests/cases/accept"));
    assert!(cases.len() >= 20);
    cases.par_iter().for_each(|case| check_program(case));
}

#[test]
fn refused_regions_name_their_line() {
    let cases = c_files(repository("tests/cases/refuse"));
    assert!(cases.len() >= 6);
    for case in cases {
        let line =
            std::fs::read_to_string(&case).unwrap().lines().position(|line| line.contains("/* here */")).unwrap() + 1;
        Scratch::new()
            .polyseek(&format!("deps '{}'", case.display()))
            .refused(&[&format!("{}:{line}:", case.display())]);
    }
}

/// `@` marks where the message must point.
#[test]
fn each_refusal_names_the_construct_and_its_column() {
    let cases = [
        ("for (i = 0; i < n; i++) @goto out;", "goto"),
        ("for (i = 0; i < n; i++) if (a[i]) @return;", "return"),
        ("for (i = 0; i < n; i++)\t{  a[i] = N;   @break; }", "break"),
        ("@do a[0]++; while (a[0] < 3);", "do ... while"),
        ("for (i = 0; i < n; i++) @switch (i) { default: a[i] = 0; }", "switch"),
        ("for (i = 0; i < n; i++) { a[i] = 0; @i++; }", "counter `i` is written"),
        ("for (i = 0; i < n; i++) for (@i = 0; i < n; i++) a[i] = 0;", "counter `i` is written"),
        ("for (i = 0; i < @n; i++) n -= a[i] > 0;", "reads `n`"),
        ("for (i = 0; i < n; i++) for (j = 0; j < @k[i]; j++) a[j] = 0;", "depends on data"),
        ("for (i = 0; i < n; i++) for (j = 0; j < @i * n; j++) a[j] = 0;", "not affine"),
        ("for (i = 1; i < n; @i *= 2) a[i] = 0;", "step"),
        ("for (i = 0; i < n; i += @n / 4) a[i] = 0;", "step"),
        ("for (double x = 0; x < 1; @x += 0.5) a[0] += x;", "not an integer"),
        ("@for (unsigned u = n; u >= 0; u--) a[u] = 0;", "wrapping"),
        ("for (i = 0; i < n; i++) @a += 1;", "pointer `a` changes"),
        ("for (i = 0; i < n; i++) a[i] = @flag;", "volatile"),
        ("for (i = 0; i < n; i++) a[i] = @port[i];", "volatile"),
        ("for (i = 0; i < n; i++) a[i] = N + @next(i);", "writes `calls`"),
        ("for (i = 0; i < n; i++) a[i] = @unknown(i);", "--pure unknown"),
        ("for (i = 0; i < n; i++) a[i] = @both.real;", "union"),
        ("for (i = 0; i < n; i++) { @static int seen; a[i] = seen++; }", "static"),
        ("for (i = 0; i < n; i++) a[i] = @undeclared;", "not a known variable"),
        ("for (i = 0; i < n; i++) a[i] = @;", "cannot read this as C"),
        ("@#pragma omp parallel for\nfor (i = 0; i < n; i++) a[i] = 0;", "omp parallel"),
        ("@#define M 3", "directive"),
        ("@#pragma scop", "inside another region"),
        ("a[0] = 0;\n#pragma endscop\n@#pragma endscop", "no #pragma scop"),
        ("@if (n) {\n#pragma endscop\n}\n#pragma scop\na[0] = 0;", "whole statements"),
    ];
    let head = "#define N 40\nvolatile int flag, *port; int calls; union { double real; long bits; } both; double unknown(int);\n\
        int next(int i) { return i + calls++; }\nvoid f(int n, double *a, int *k) { int i, j;\n#pragma scop\n";
    cases.par_iter().for_each(|(code, words)| {
        let text = format!("{head}{code}\n#pragma endscop\nout:; }}\n");
        let before = &text[..text.find('@').unwrap()];
        let place = format!("k.c:{}:{}: error", before.split('\n').count(), before.len() - before.rfind('\n').unwrap());
        Scratch::with(text.replace('@', "")).polyseek("deps k.c").refused(&[&place, words]);
    });
}

#[test]
fn bytes_outside_the_region_stay_as_they_were() {
    let head = b"\xef\xbb\xbf/* caf\xe9 */\r\n#include \"near by.h\"\r\nint main(void) {\r\n\t";
    let tail = b"\r\n\t/* \xc3\xa9 */ return a[3] != 3;\r\n}";
    let region =
        b"#  pragma\t scop /* here */\r\n\tfor (int i = 0; i < 9; i++) // \xe9\r\n\t\ta[i] = i;\r\n # pragma endscop";
    let scratch = Scratch::new();
    scratch.write("my folder/near by.h", "double a[9];");
    scratch.write("my folder/a \"b\".c", [&head[..], region, tail].concat());
    scratch.polyseek("apply 'my folder/a \"b\".c' --schedule 'S0: (-i)' -o 'my folder/out.c'").ok();
    let output = std::fs::read(scratch.path("my folder/out.c")).unwrap();
    assert!(output.starts_with(head) && output.ends_with(tail));
    assert!(output.windows(2).all(|pair| pair[1] != b'\n' || pair[0] == b'\r'));
    assert_eq!(scratch.execute("my folder/out.c", &[TRACE]).ok(), "<1>");
}

#[test]
fn a_function_without_pragmas_gives_its_largest_nests_and_reasons() {
    let scratch = Scratch::with(
        "int printf(const char *, ...); double a[9][9], b[9];\nint main(void) {\n\
         for (int i = 0; i < 9; i++) b[i] = i;\nb[0] = 1;\nfor (int i = 0; i < 9; i++) a[i][i] = b[i];\n\
         for (int t = 0; t < 3; t++) {\n  for (int i = 0; i < 9; i++) for (int j = 0; j < 9; j++) a[i][j] += b[j];\n  printf(\"%g\", a[2][2]);\n}\n}\n",
    );
    let ran = scratch.polyseek("deps k.c --function main --json");
    assert!(ran.err.contains("k.c:8:3: note") && ran.err.contains("printf"), "{}", ran.err);
    let regions = ran.json()["regions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|region| (region["line"].as_u64(), region["statements"].as_array().unwrap().len()))
        .collect::<Vec<_>>();
    assert_eq!(regions, [(Some(3), 3), (Some(7), 1)]);
    for variant in scratch.variants("k.c --function main", 2) {
        assert_eq!(scratch.execute(variant, &[TRACE]).ok(), "<1><1>4<1>6<1>8");
    }
}

#[test]
fn large_regions_are_accepted_and_excessive_ones_refused() {
    let file = |region: String| {
        Scratch::with(format!(
            "void f(int n, double *a, double (*b)[300]) {{\n#pragma scop\n{region}\n#pragma endscop\n}}\n"
        ))
    };
    let loops =
        |depth: usize| (0..depth).map(|at| format!("for (int i{at} = 0; i{at} < n; i{at}++) ")).collect::<String>();
    let chain = |count: usize| {
        format!(
            "{}{{ {} }}",
            loops(1),
            (0..count).map(|at| format!("b[i0][{}] = b[i0][{at}];", at + 1)).collect::<String>()
        )
    };
    assert_eq!(file(chain(64)).variants("k.c", 1).len(), 2);
    assert!(file(chain(256)).polyseek("sample k.c --space tuning --count 1 --out one").ok().contains("k-001.c"));
    assert_eq!(file(loops(12) + "a[i3] += b[i0][i11];").variants("k.c", 1).len(), 2);
    file(chain(5000)).polyseek("deps k.c").refused(&["1024 statements"]);
    file(loops(40) + "a[0] = 0;").polyseek("deps k.c").refused(&["24 deep"]);
    for deep in [
        "(".repeat(100_000) + "1" + &")".repeat(100_000),
        "- ".repeat(100_000) + "1",
        "1 + ".repeat(100_000) + "1",
        "n ? 1 : ".repeat(100_000) + "1",
    ] {
        file(format!("a[0] = {deep};")).polyseek("deps k.c").refused(&["over the limit"]);
    }
    file("if (n) a[0] = 1; else ".repeat(50_000) + ";").polyseek("deps k.c").refused(&["over the limit"]);
    assert!(
        file(format!("{} a[i0] = {}1;", loops(1), "a[i0 + 1] + ".repeat(1500)))
            .polyseek("space k.c")
            .ok()
            .contains("1 statement")
    );
}
