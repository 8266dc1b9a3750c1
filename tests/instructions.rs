//! New loops that use more instructions than the user's flags name.

mod common;

use common::{Scratch, TRACE, has, repository, untraced};

/// The instruction sets that this processor has, the widest first.
fn sets() -> Vec<&'static str> {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    [("avx512", " avx512vl"), ("avx2", " avx2")].iter().filter(|set| info.contains(set.1)).map(|set| set.0).collect()
}

fn gcc_adds_instructions() -> bool {
    let version = Scratch::finish(Scratch::new().command("gcc").arg("-dumpversion")).ok();
    version.trim().split('.').next().unwrap().parse::<u32>().unwrap() >= 12
}

fn program() -> Scratch {
    Scratch::with(std::fs::read(repository("tests/cases/instructions.c")).unwrap())
}

/// What the file prints under flags that leave the compiler free to fuse, and the branches that it takes.
fn printed(scratch: &Scratch, compiler: &str, file: &str, more: &[&str]) -> (String, String) {
    let flags = ["-O2", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror", "-Wno-unknown-pragmas", TRACE];
    scratch.compile(compiler, file, &[&flags, more].concat()).ok();
    untraced(&Scratch::finish(scratch.command(scratch.path("program")).env("OMP_NUM_THREADS", "3")).ok())
}

#[test]
fn every_kind_of_variable_reaches_the_loops_and_no_product_is_fused() {
    let scratch = program();
    let (expected, _) = printed(&scratch, "gcc", "k.c", &[]);
    for set in ["avx2", "avx512"] {
        let region = |(number, steps)| format!("region({number}); instructions(\"{set}\"); {steps}\n");
        let steps = ["vectorize(0, 1, 8); mask(0, 1)", "", "", "vectorize(0, 1, 16); mask(0, 1)", ""];
        scratch.write("r", (1..).zip(steps).map(region).collect::<String>());
        scratch.polyseek("apply k.c --cc gcc --cflags=-fopenmp --recipe r -o out.c").ok();
        let (output, branches) =
            printed(&scratch, "gcc", "out.c", &["-fopenmp", "-ffp-contract=fast", "-fdump-tree-nested=nested"]);
        assert_eq!(output, expected);
        assert_eq!(branches, if sets().contains(&set) && gcc_adds_instructions() { "1" } else { "0" }.repeat(74));
        // A variable in the user's frame would be one for all threads.
        assert!(!std::fs::read_to_string(scratch.path("nested")).unwrap_or_default().contains("CHAIN."));
    }
    if has("clang") {
        assert_eq!(printed(&scratch, "clang", "out.c", &[]), (expected, "0".repeat(74)));
    }
    scratch.write("r", "instructions(\"neon\")");
    scratch.polyseek("apply k.c --recipe r").refused(&["`neon`", "avx2"]);
}

#[test]
fn tune_adds_the_processors_instructions_only_where_the_flags_name_none() {
    let scratch = program();
    let first_row = |flags: &str, out: &str| {
        scratch
            .polyseek(&format!("tune k.c --cc gcc --region 3 --cflags='{flags}' --max-candidates 1 --out {out}"))
            .ok();
        scratch.rows(out).remove(0)
    };
    let open = first_row("-O1", "open");
    let step = sets().first().filter(|_| gcc_adds_instructions()).map(|set| format!("instructions(\"{set}\")"));
    assert_eq!(open["schedule"].split("; ").find(|step| step.starts_with("instructions")), step.as_deref());
    assert!(["ok", "slow"].contains(&&*open["status"]) && !open["note"].contains("guard"), "{open:?}");
    if cfg!(target_arch = "x86_64") {
        assert!(!first_row("-O1 -march=x86-64", "named")["schedule"].contains("instructions"));
    }
}

#[test]
fn loops_that_depend_on_their_function_stay_in_it() {
    for (head, typedef, words) in
        [("__attribute__((optimize(\"wrapv\")))", "", "an attribute"), ("", "typedef int row[n];", "typedef")]
    {
        let scratch = Scratch::with(format!(
            "{head} void f(int n, int *a) {{ {typedef}\n#pragma scop\nfor (int i = 0; i < n; i++) a[i]++;\n#pragma endscop\n}}\n"
        ));
        scratch.write("r", "instructions(\"avx2\")");
        scratch.polyseek("apply k.c --recipe r").refused(&[words, "-march=native"]);
        assert!(!scratch.polyseek("recipe k.c --cflags=-O2").ok().contains("instructions"));
    }
}

#[test]
fn a_deliberate_crash_happens_only_where_the_original_has_it() {
    for crash in ["abort()", "*(volatile int *)NULL = 0"] {
        let scratch = Scratch::with(format!(
            "#include <stdlib.h>\nint a[64];\nint main(int count, char **words) {{\n  a[37] = count - 1;\n#pragma scop\n\
             for (int i = 0; i < 64; i++) if (a[i] == 0) a[i] = i; else {crash};\n#pragma endscop\n  return a[63] != 63;\n}}\n"
        ));
        scratch.write("r", "vectorize(0, 1, 4)");
        scratch.polyseek("apply k.c --recipe r -o out.c").ok();
        scratch.compile("gcc", "out.c", &["-O2", "-DNDEBUG", TRACE]).ok();
        let run = |words: &[&str]| Scratch::finish(scratch.command(scratch.path("program")).args(words));
        assert_eq!((run(&[]).ok(), run(&["more"]).status), ("<1>".into(), None));
    }
}

#[test]
fn a_later_variant_keeps_the_test_of_its_compiler() {
    let scratch = program();
    scratch.write("r", "region(1); known(\"n > 99\"); variant(); instructions(\"avx2\")");
    scratch.polyseek("apply k.c --recipe r -o out.c").ok();
    assert_eq!(printed(&scratch, "gcc", "out.c", &["-D__INTEL_COMPILER"]).1, "0");
}
