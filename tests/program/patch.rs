//! Patches, as `apply --patch` writes them.

use rayon::prelude::*;

use crate::common::{Scratch, TRACE, c_files, quick_or_long, repository, untraced};
use crate::{KERNELS, apply_patch, program};

const BUILD: [&str; 3] = ["src/kernels.c", "-Imy headers", TRACE];

#[test]
fn a_patch_adds_two_lines_and_replaces_its_own_earlier_ones() {
    for line_end in ["\n", "\r\n"] {
        let scratch = program();
        let original = KERNELS.replace('\n', line_end);
        scratch.write("src/kernels.c", &original);
        let run = |more: &[&str]| untraced(&scratch.execute("main.c", &[&BUILD, more].concat()).ok());
        let expected = run(&[]).0;
        let apply = |file: &str, function: &str, steps: &str| {
            scratch.write("r.recipe", format!("procedure('{function}')\n{steps}\n"));
            scratch.polyseek(&format!("apply {file} -I 'my headers' --recipe r.recipe --patch p.patch")).ok();
            apply_patch(&scratch, "p.patch");
        };
        apply("src/kernels.c", "blend", "tile(0, 1, 8)");
        apply("main.c", "climb", "permute([2, 1])");
        apply("src/kernels.c", "blend", "permute([2, 1])\nknown('rows >= 4')");
        apply("main.c", "climb", "permute([2, 1])");
        assert_eq!(scratch.read("p.patch"), "");

        let patched = scratch.read("src/kernels.c");
        let (ours, theirs): (Vec<_>, Vec<_>) =
            patched.split_inclusive('\n').partition(|line| line.contains("polyseek.h"));
        assert_eq!((ours.len(), theirs.concat()), (2, original));
        assert!(ours.iter().all(|line| line.ends_with(&format!("*/{line_end}"))));
        let generated = scratch.read("src/kernels.blend.polyseek.h");
        assert!(generated.contains("polyseek apply src/kernels.c -I 'my headers'") && !generated.contains("tile("));
        let (printed, branches) = run(&[]);
        assert_eq!((printed, &branches[..7]), (expected.clone(), "1001101"));
        assert_eq!(run(&["-DPOLYSEEK_ORIGINAL"]), (expected.clone(), String::new()));

        apply("src/kernels.c", "blend", "");
        assert_eq!(scratch.read("src/kernels.c"), KERNELS.replace('\n', line_end));
        assert!(!scratch.path("src/kernels.blend.polyseek.h").exists());
    }
}

#[test]
fn a_patch_cannot_reach_outside_its_folder_or_replace_a_source() {
    let scratch = program();
    scratch.write("src/r.recipe", "procedure('blend')\npermute([2, 1])\n");
    let line = "apply src/kernels.c -I 'my headers' --recipe src/r.recipe --patch";
    scratch.polyseek(&format!("{line} 'my headers/kernels.h'")).refused(&["would overwrite"]);
    let mut inside = scratch.command(env!("CARGO_BIN_EXE_polyseek"));
    inside.current_dir(scratch.path("my headers"));
    Scratch::finish(inside.args(["apply", "../src/kernels.c", "-I.", "--recipe", "../src/r.recipe", "--patch", "p"]))
        .refused(&["outside this folder"]);
}

#[test]
fn patched_programs_take_the_branches_that_single_files_do() {
    let cases = c_files(repository("tests/cases/accept")).into_iter().chain(c_files(repository("tests/cases/openmp")));
    let cases: Vec<_> = cases.step_by(quick_or_long(32, 2)).collect();
    cases.par_iter().for_each(|case| {
        let text = std::fs::read_to_string(case).unwrap();
        let scratch = Scratch::with(&text);
        let own: String = text.lines().filter_map(|line| line.strip_prefix("// options: ")).collect();
        let options =
            format!("k.c {own} -I '{}' -I '{}'", case.parent().unwrap().display(), repository("tests/cases/accept"));
        let sampled =
            scratch.polyseek(&format!("sample {options} --space tuning --whole --count 1 --out one --json")).json();
        let steps = sampled["files"][0]["steps"].as_array().unwrap().iter().zip(1..);
        scratch.write(
            "r.recipe",
            steps.map(|(steps, at)| format!("region({at})\n{}\n", steps.as_str().unwrap())).collect::<String>(),
        );
        let options = options.split(" --temporary").next().unwrap().replace("--expand", "")
            + &format!(" -I '{}'", case.parent().unwrap().display());
        scratch.polyseek(&format!("apply {options} --recipe r.recipe -o single.c")).ok();
        scratch.polyseek(&format!("apply {options} --recipe r.recipe --patch p.patch")).ok();
        apply_patch(&scratch, "p.patch");
        let include = format!("-I{}", case.parent().unwrap().display());
        let [single, patched] =
            ["single.c", "k.c"].map(|file| untraced(&scratch.execute(file, &[TRACE, &include]).ok()));
        let sorted = |(printed, branches): (String, String)| (printed, branches.matches('1').count(), branches.len());
        assert_eq!(sorted(patched), sorted(single), "{}", case.display());
    });
}

#[test]
fn earlier_code_never_outlives_a_new_patch_whatever_has_been_renamed() {
    let text = "#include <stdio.h>\nint a[4][4];\nvoid f(void) {\n\
        for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) a[i][j] += i;\n}\n\
        int main(void) { f(); printf(\"%d\", a[3][1]); }\r";
    let scratch = Scratch::new();
    scratch.write("r.recipe", "permute([2, 1])");
    let apply = |file: &str, function: &str| {
        scratch.polyseek(&format!("apply '{file}' --function {function} --recipe r.recipe --patch p")).ok();
        Scratch::finish(scratch.command("patch").args(["-p1", "--fuzz=0", "-i", "p"])).ok();
    };
    for (file, step) in [("a b.c", "+= i"), ("a_b.c", "-= i")] {
        scratch.write(file, text.replace("+= i", step));
        apply(file, "f");
    }
    scratch.write("copy.c", scratch.read("a b.c").replace("+= i", "+= 2 * i").replace(" f(", " g("));
    scratch.polyseek("apply copy.c --function g --recipe r.recipe -o single.c").ok();
    apply("copy.c", "g");
    let printed = ["a b.c", "a_b.c", "copy.c", "single.c"].map(|file| scratch.execute(file, &[TRACE]).ok());
    assert_eq!(printed, ["<1>3", "<1>-3", "<1>6", "<1>6"]);
}
