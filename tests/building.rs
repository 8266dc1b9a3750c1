//! polyseek as a step of a build, and in a shell.

mod common;

use std::path::Path;

use common::{Scratch, has, matmult};

fn shell(scratch: &Scratch, line: &str) -> String {
    let own = Path::new(env!("CARGO_BIN_EXE_polyseek")).parent().unwrap().display();
    let path = format!("{own}:{}", std::env::var("PATH").unwrap());
    Scratch::finish(scratch.command("sh").args(["-c", line]).env("PATH", path)).ok()
}

#[test]
fn make_and_cmake_apply_a_stored_recipe() {
    let scratch = Scratch::copy_of("examples/heat");
    let expected = shell(&scratch, "cc -O1 -Iinclude main.c heat.c -o plain && ./plain");
    if !has("make") {
        return;
    }
    assert_eq!(shell(&scratch, "make >&2 && ./heat"), expected);
    assert!(scratch.read("heat.fast.c").contains("y + 1, 1, x"));
    if has("cmake") {
        let line = "rm heat.fast.c; cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS=-DSIZE=600 >&2 && cmake --build build >&2 && build/heat";
        assert_eq!(shell(&scratch, line), expected);
        assert!(scratch.read("build/heat.fast.c").contains("y + 1, 1, x"));
    }
}

#[test]
fn a_search_takes_its_flags_from_the_database() {
    let scratch = Scratch::copy_of("examples/heat");
    scratch.write(
        "config.h",
        "#define SIZE 20\nstatic inline int twice(int x) { return 2 * x; }\nstruct own { int x; };\n",
    );
    let command = "cc -I../include -include ../config.h -O1 -std=c99 -Wall -Werror -pedantic -fvisibility=hidden -fPIE -MD -MF heat.d -o heat.o -c ../heat.c";
    let entries = serde_json::json!([{"directory": scratch.path("build"), "file": "../heat.c", "command": command}]);
    scratch.write("build/compile_commands.json", entries.to_string());
    let found = scratch
        .polyseek(
            "explore heat.c --with main.c --compile-commands build --cflags=-g --max-candidates 2 --out run --json",
        )
        .json();
    assert_eq!(found["regions"][0]["parameters"]["SIZE"], 20);
    assert!(
        scratch.column("run", "status")[0] == "ok"
            && scratch.summary("run")["flags"].to_string().ends_with("\"-fPIE\",\"-g\"]")
    );
    scratch.polyseek("deps main.c --compile-commands build").refused(&["does not say how to compile main.c"]);
    scratch.polyseek("deps heat.c --compile-commands .").refused(&["cannot read ./compile_commands.json", "cmake"]);
}

#[test]
fn completions_json_and_colour() {
    let scratch = matmult();
    scratch.write("complete.bash", scratch.polyseek("completions bash").ok());
    let complete = "source complete.bash; COMP_WORDS=(polyseek tune --bud); COMP_CWORD=2; _polyseek polyseek --bud tune; echo $COMPREPLY";
    assert_eq!(Scratch::finish(scratch.command("bash").args(["-c", complete])).ok(), "--budget\n");

    let apply = "apply k.c --schedule 'S0: (0); S1: (1)'";
    assert_eq!(scratch.polyseek(&format!("{apply} --json")).json()["code"], scratch.polyseek(apply).ok());
    assert_eq!(scratch.polyseek("sample k.c --count 2 --out s --json").json()["files"][1]["file"], "s/k-002.c");

    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = scratch.command(env!("CARGO_BIN_EXE_polyseek"));
        Scratch::finish(command.args(["deps", "absent.c"]).env_clear().envs(variables.iter().copied()))
            .err
            .contains('\x1b')
    };
    let forced = ("CLICOLOR_FORCE", "1");
    assert_eq!(
        [has_colour(&[]), has_colour(&[forced]), has_colour(&[forced, ("NO_COLOR", "1")])],
        [false, true, false]
    );
}
