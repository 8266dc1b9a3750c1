//! Regions that hold OpenMP directives: their variants against the original, in teams of several sizes.

mod common;

use std::path::Path;

use common::{Scratch, TRACE, c_files, has, one_in, quick_or_long, repository};
use rayon::prelude::*;

/// The rest of each line that begins with `prefix`.
fn annotations<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| line.strip_prefix(prefix))
}

/// What the program prints with each number of threads, and the branches that ran.
fn outputs(scratch: &Scratch, source: &Path, (compiler, flags): (&str, &[&str])) -> (Vec<String>, String) {
    let strict = ["-O1", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", TRACE];
    scratch.compile(compiler, source, &[&strict, flags].concat()).ok();
    let run = |threads| {
        let mut command = scratch.command("timeout");
        command.args(["60", "./program"]).env("OMP_NUM_THREADS", threads).env("OMP_WAIT_POLICY", "passive");
        common::untraced(&Scratch::finish(&mut command).ok())
    };
    ["1", "2", "3", "5"].into_iter().map(run).unzip()
}

/// `// threads:` lists what `deps` says of each region. Some variant has the text after `// keeps:`, and none that after
/// `// lacks:`. With OpenMP the new loops always run, or with `// falls back` never.
#[test]
fn variants_print_what_the_original_does_in_any_team_and_without_openmp() {
    let mut builds =
        vec![("gcc", &["-fopenmp", "-fsanitize=undefined", "-fno-sanitize-recover=all"][..]), ("gcc", &[])];
    builds.extend(has("clang-19").then_some(("clang-19", &["-fopenmp"][..])));
    one_in(3, c_files(repository("tests/cases/openmp"))).par_iter().for_each(|case| {
        let scratch = Scratch::new();
        let text = std::fs::read_to_string(case).unwrap();
        let options: String = annotations(&text, "// options: ").collect();
        let arguments = format!("'{}' -I '{}' {options}", case.display(), repository("tests/cases/accept"));
        let regions = scratch.polyseek(&format!("deps {arguments} --json")).json();
        let kinds: Vec<_> =
            regions["regions"].as_array().unwrap().iter().map(|one| one["threads"].as_str().unwrap()).collect();
        assert_eq!(kinds.join(" "), annotations(&text, "// threads: ").collect::<String>(), "{}", case.display());

        let variants = scratch.variants(&arguments, quick_or_long(1, 3));
        let all_code: String = variants.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert!(
            annotations(&text, "// keeps: ")
                .all(|kept| all_code.matches(kept).count() > text.matches(kept).count() * variants.len()),
            "{}",
            case.display()
        );
        assert!(annotations(&text, "// lacks: ").all(|lacked| !all_code.contains(&format!("#pragma {lacked}"))));
        for &build in &builds {
            let (expected, _) = outputs(&scratch, case, build);
            for variant in &variants {
                let (printed, branches) = outputs(&scratch, variant, build);
                assert_eq!(printed, expected, "{} {build:?}", variant.display());
                let needs_gcc = std::fs::read_to_string(variant).unwrap().contains("instructions(");
                let unwanted = if text.contains("// falls back") { '1' } else { '0' };
                assert!(
                    build.1.is_empty()
                        || (needs_gcc && build.0 != "gcc")
                        || !branches.is_empty() && !branches.contains(unwanted),
                    "{} {build:?}",
                    variant.display()
                );
            }
        }
    });
}

fn region(body: &str) -> String {
    format!(
        "int omp_get_thread_num(void), order[99]; double s, *p, A[99][99];\n\n_Thread_local double mine;\n\
         void f(int n, double *x) {{ int i, j; double t, row[99];\n#pragma scop\n{body}\n#pragma endscop\n}}\n"
    )
}

/// The new loops under a recipe.
fn applied(body: &str, flags: &str, recipe: &str) -> common::Ran {
    let scratch = Scratch::with(region(body));
    scratch.write("steps", recipe);
    scratch.polyseek(&format!("apply k.c --cflags='{flags}' --recipe steps --dump-after parallel"))
}

#[test]
fn loops_that_were_parallel_stay_so_unless_a_step_says_otherwise() {
    let body = "#pragma omp parallel for private(j, row) reduction(+: s) schedule(guided)\n\
        for (i = 0; i < n; i++) { for (j = 0; j < n; j++) row[j] = A[i][j]; for (j = 1; j < n; j++) s += row[j - 1]; }";
    assert!(applied(body, "", "unroll(0, 2, 2)").ok().contains("parallel, dynamic, Sum in s, private row_1"));
    assert!(!applied(body, "", "serial()").ok().contains("parallel"));
    applied(body, "", "parallel(0, 1); datacopy(0, 1, \"row_1\")").refused(&["each thread has its own"]);
}

#[test]
fn a_private_value_may_not_pass_between_parallel_loops() {
    let body =
        "#pragma omp parallel for private(row)\nfor (i = 0; i < n; i++) { row[i] = x[i]; row[0] = 0; x[i] = row[i]; }";
    applied(body, "", "split(2, 1, L1 <= n - 2)").ok();
    let body =
        "#pragma omp parallel for private(row)\nfor (i = 1; i < n; i++) { row[i] = x[i]; row[0] = 0; x[i] = row[i]; }";
    applied(body, "", "distribute([1, 2], 1); parallel(0, 1); fuse([0, 1], 1)")
        .refused(&["each thread has its own `row_1`"]);
}

#[test]
fn a_directive_vouches_for_independence_only_where_threads_rely_on_it() {
    let scatter = "for (i = 0; i < n; i++) A[0][order[i]] += 1;";
    applied(&format!("#pragma omp parallel for\n{scatter}"), "-fopenmp", "reverse([0], 1)").ok();
    for (directive, flags) in [
        ("parallel for", ""),
        ("parallel for if(n < 0)", "-fopenmp"),
        ("parallel for schedule(dynamic, 4)", "-fopenmp"),
        ("for", "-fopenmp"),
    ] {
        applied(&format!("#pragma omp {directive}\n{scatter}"), flags, "reverse([0], 1)").refused(&["dependence"]);
    }
}

#[test]
fn the_iterations_of_a_chunk_may_rely_on_each_other() {
    let body = |work| {
        format!(
            "#pragma omp parallel for private(t) schedule(static, 4)\nfor (i = 0; i < n; i++) {{ {work} x[i] = t; }}"
        )
    };
    applied(&body("if (i % 4 == 0) t = x[i];"), "-fopenmp", "parallel(0, 1)").refused(&["dependence"]);
    applied(&body("t = x[i] + 1;"), "-fopenmp", "parallel(0, 1)").ok();
}

#[test]
fn each_spelling_of_a_reduction_runs_in_any_order() {
    let forms = [
        ("max: s", "if (x[i] > s) s = x[i];"),
        ("max: s", "if (order[i] && s <= x[i]) { s = x[i]; }"),
        ("min: s", "s = s < x[i] ? s : x[i];"),
        ("min: s", "s = (s > x[i] ? x[i] : s) < p[i] ? (s > x[i] ? x[i] : s) : p[i];"),
        ("max: s", "s = __builtin_fmax(s, x[i]);"),
        ("||: j", "if (x[i] > 0) j = 1;"),
        ("&&: j", "j = j && x[i] > 0;"),
        ("^: j", "j ^= order[i];"),
    ];
    forms.par_iter().for_each(|(clause, statement)| {
        let body = format!("#pragma omp parallel for reduction({clause})\nfor (i = 0; i < n; i++) {statement}");
        applied(&body, "-fopenmp", "reverse([0], 1)").ok();
    });
}

#[test]
fn a_teams_size_is_not_read_before_the_region_sets_it() {
    let body = "if (j > 2) j = 2;\n#pragma omp parallel for num_threads(j)\nfor (i = 0; i < n; i++) x[i] = 0;";
    applied(body, "-fopenmp", "original()").refused(&["changes `j`"]);
}

#[test]
fn a_team_that_the_analysed_build_lacks_gets_the_original_loops() {
    let work = "#pragma scop\n#pragma omp single\nlen = n;\n#pragma omp for\nfor (int i = 0; i < n; i++) a[i] = w[len];\n#pragma endscop\n";
    for (team, inside) in
        [("OMP(omp parallel)", work), ("#ifdef _OPENMP\n#pragma omp parallel\n#endif", "#include \"work.inc\"")]
    {
        let scratch = Scratch::with(format!(
            "#include <stdio.h>\n#ifdef _OPENMP\n#define OMP(x) _Pragma(#x)\n#else\n#define OMP(x)\n#endif\n\
             int a[8], w[9] = {{[8] = 5}};\nvoid f(int n) {{ int len = 0;\n{team}\n{{\n{inside}\n}}\n}}\n\
             int main(void) {{ f(8); for (int i = 0; i < 8; i++) printf(\"%d\", a[i]); return 0; }}\n"
        ));
        scratch.write("work.inc", work);
        scratch.write("steps", "original()");
        scratch.polyseek("apply k.c --recipe steps -o fast.c").ok();
        assert!(scratch.read("fast.c").contains("#if defined _OPENMP"));
        assert_eq!(scratch.execute("fast.c", &["-fopenmp"]).ok(), "55555555");
    }
}

#[test]
fn shared_memory_does_not_cross_a_barrier() {
    let body =
        "#pragma omp for\nfor (i = 0; i < n; i++) A[0][i] = 1;\n#pragma omp for\nfor (i = 0; i < n; i++) A[1][i] = 2;";
    applied(body, "", "fuse([0, 2], 1)").refused(&["dependence"]);
    applied(body, "", "parallel(0, 1)").refused(&["work of a team"]);
    applied(&body.replacen("for\n", "for nowait\n", 1), "", "fuse([0, 1], 1)").ok();
}

/// `@` marks the line to which the message must point.
#[test]
fn what_depends_on_the_threads_is_refused() {
    let cases = [
        ("parallel for\nfor (i = 0; i < n; i++)\n@x[i] = omp_get_thread_num();", "omp_get_thread_num"),
        ("parallel for firstprivate(t)\n@for (i = 0; i < n; i++) x[i] = t++;", "keeps a value"),
        (
            "parallel\n{ double own = 0;\n#pragma omp for\n@for (i = 0; i < n; i++) own += x[i];\nx[0] = own; }",
            "keeps a value",
        ),
        (
            "parallel reduction(+: s)\n{\n@s += 1;\n#pragma omp for\nfor (i = 0; i < n; i++) s += x[i]; }",
            "each thread adds",
        ),
        ("parallel for reduction(+: s)\nfor (i = 0; i < n; i++) { s += 1;\n@x[i] = s; }", "one thread's part"),
        ("parallel for@\nfor (i = 0; i < n; i++) x[i] = mine;", "each thread has its own `mine`"),
        ("parallel for ordered@\nfor (i = 0; i < n; i++) x[i] = 0;", "`ordered`"),
        ("parallel for num_threads(n++)@\nfor (i = 0; i < 9; i++) x[i] = 0;", "on entry"),
        ("parallel for\nfor (i = 0; i < n; i++) {\n@#pragma omp critical\ns += x[i]; }", "reduction"),
        (
            "parallel\n{\n@#pragma omp atomic\ns += 1;\n#pragma omp for\nfor (i = 0; i < n; i++) x[i] = 0; }",
            "only for a sum",
        ),
        ("for@\nfor (i = 0; i < n; i++) x[i] = p[i];\n#pragma omp single\np = x;", "the pointer `p`"),
        (
            "parallel for\n@for (i = 1; i < n; i *= 2) for (j = 0; j < n; j++) A[i][j] = 0;\nfor (j = 0; j < n; j++) x[j] = 0;",
            "not affine",
        ),
        ("for schedule(static, 2)@\nfor (i = 0; i < n; i++) x[i] = 0;", "chunk size"),
        ("for schedule(dynamic, 2)@\nfor (i = 0; i < n; i++) x[i] = 0;", "chunk size"),
        ("parallel for reduction(max: j)\nfor (i = 0; i < n; i++) if (x[i])\n@j = i;", "more than accumulate"),
        ("parallel for reduction(min: s)\nfor (i = 0; i < n; i++)\n@if (x[i] > s) s = x[i];", "more than accumulate"),
        ("parallel for reduction(|: j)\nfor (i = 0; i < n; i++)\n@j = order[i];", "more than accumulate"),
        ("for lastprivate(s)@\nfor (i = 0; i < n; i++) if (x[i]) s = x[i];", "lastprivate"),
        (
            "parallel@\n{ int boss = 0;\n#pragma omp master\nboss = 1;\n#pragma omp for\nfor (i = 0; i < n; i++) x[i] = boss; }",
            "one thread sets",
        ),
        ("for nowait\nfor (i = 0; i < n; i++) { x[i] = 0;\n@#pragma omp flush\n}", "flush"),
        (
            "barrier\nfor (j = 0; j < n; j++) {\n#pragma omp for\n@for (i = j; i < n; i++) A[j][i] = 0; }",
            "outer counter",
        ),
        ("barrier\nif (x[0] > 0) { x[1] = 0;@\n#pragma omp barrier\n}", "data decides"),
        ("barrier\n@#pragma omp parallel for\nfor (i = 0; i < n; i++) x[i] = 0;", "did not start"),
    ];
    cases.par_iter().for_each(|(code, words)| {
        let text = region(&format!("#pragma omp {code}"));
        let place = format!("k.c:{}:", text[..text.find('@').unwrap()].split('\n').count());
        Scratch::with(text.replace('@', "")).polyseek("deps k.c").refused(&[&place, words]);
    });
}
