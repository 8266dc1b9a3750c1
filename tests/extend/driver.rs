//! Writes a program that compares extended functions with copy, call, copy. It shares nothing with `--bench`.

use crate::common::Scratch;

/// Each set goes on every array that can take it.
pub const PATTERNS: [&[&str]; 8] = [
    &["stride"],
    &["block"],
    &["permute", "scale-vector", "stride"],
    &["block", "scale-vector", "scale"],
    &["permute"],
    &["scale"],
    &["scale-vector"],
    &["stride", "block", "block"],
];

/// `ROLE TYPE NAME LENGTH`, where the role is r (read), w (written), u (updated) or x (given no pattern).
struct Array<'a> {
    role: &'a str,
    ty: &'a str,
    name: &'a str,
    length: &'a str,
}

fn array(argument: &str) -> Option<Array<'_>> {
    let (role, rest) = argument.split_once(' ')?;
    let (rest, length) = rest.rsplit_once(' ')?;
    rest.rsplit_once(' ').map(|(ty, name)| Array { role, ty, name, length })
}

/// The options of `extend`, and a C function `check_NEW` that tries the result.
fn case(function: &str, new: &str, arguments: &str, kinds: &[&str], has_result: bool) -> (String, String) {
    let (mut options, mut before, mut after, mut added) = (String::new(), String::new(), String::new(), String::new());
    let (mut copied, mut direct) = (Vec::new(), Vec::new());
    for argument in arguments.split("; ") {
        let Some(Array { role, ty, name, length }) = array(argument) else {
            copied.push(argument.to_owned());
            direct.push(argument.to_owned());
            continue;
        };
        before += &format!("struct layout {name} = contiguous({length});\n");
        let mut scaling = String::new();
        for (at, kind) in
            kinds.iter().enumerate().filter(|own| role != "x" && !(role == "u" && own.1.starts_with("scale")))
        {
            options += &format!(" --pattern {name}:{kind}");
            let (own, stride) = (format!("{name}_{at}"), format!("block + {}", at + name.len() % 3));
            let (setup, passed) = match *kind {
                "stride" => (format!("blocked(&{name}, 1, {stride});"), stride),
                "block" => (format!("blocked(&{name}, block, {stride});"), format!("block, {stride}")),
                "permute" => (format!("int *{own} = permuted(&{name});"), own.clone()),
                "scale" => (format!("{ty} {own} = 3.3;"), own.clone()),
                _ => (format!("{ty} *{own} = filled({name}.count * sizeof({ty}));"), own.clone()),
            };
            if kind.starts_with("scale") {
                scaling += &format!("{name}_copy[i] *= {own}{};", if *kind == "scale" { "" } else { "[i]" });
            }
            (before, added) = (before + &setup + "\n", added + ", " + &passed);
        }
        let (each, bytes) = (format!("for (long i = 0; i < {name}.count; i++)"), format!("{name}.span * sizeof({ty})"));
        before += &format!("{ty} *{name}_data = filled({bytes}), *{name}_copy = take({name}.count * sizeof({ty}));\n");
        before += &match role {
            "w" => format!("{each} {name}_data[{name}.at[i]] = 0;\n"),
            _ => format!("{each} {{ {name}_copy[i] = {name}_data[{name}.at[i]]; {scaling} }}\n"),
        };
        before += &format!("{ty} *{name}_want = memcpy(take({bytes}), {name}_data, {bytes});\n");
        if role != "r" {
            after += &format!("{each} {{ {scaling} {name}_want[{name}.at[i]] = {name}_copy[i]; }}\n");
        }
        after += &format!("EXPECT(!memcmp({name}_want, {name}_data, {bytes}));\n");
        copied.push(format!("(void *){name}_copy"));
        direct.push(format!("(void *){name}_data"));
    }
    let calls = [format!("{function}({})", copied.join(", ")), format!("{new}({}{added})", direct.join(", "))];
    let calls = if has_result { format!("EXPECT({});", calls.join(" == ")) } else { calls.join("; ") + ";" };
    let head =
        format!("static int check_{new}(int n, int m, long block) {{\nconst char *patterns = \"{function}{options}\";");
    (options, format!("{head}\n{before}{calls}\n{after}release();\nreturn 0;\n}}\n"))
}

/// Extends `function` with each set of patterns, and runs them all under sanitizers. `arguments` are
/// arrays and expressions in the sizes `n` and `m`.
pub fn check(source: &str, function: &str, arguments: &str, sets: &[&[&str]]) {
    let scratch = Scratch::with(source);
    let (mut checks, mut calls) = (String::new(), Vec::new());
    for (at, kinds) in sets.iter().enumerate() {
        let new = format!("g{at}");
        let (options, check) = case(function, &new, arguments, kinds, !source.contains(&format!("void {function}(")));
        if !options.is_empty() {
            scratch.write(
                "k.c",
                scratch.polyseek(&format!("extend k.c --cflags=-O0 --function {function} --name {new}{options}")).ok(),
            );
            checks += &check;
            calls.push(format!("check_{new}(sizes[i], i < 2 ? i : i % 4 + 2, block)"));
        }
    }
    let main = format!(
        "int main(void) {{
            int sizes[] = {{0, 1, 2, 3, 8, 13, 37}};
            for (int i = 0; i < 7; i++)
                for (long block = 1; block <= 40; block += block < 14 ? 1 : block < 32 ? 18 : 5)
                    if ({}) return 1;
            return puts(\"equal\") < 0;
        }}",
        calls.join(" || ")
    );
    scratch.write("all.c", format!("{}\n{}\n{checks}{main}\n", scratch.read("k.c"), include_str!("layout.h")));
    assert_eq!(scratch.execute("all.c", &[]).ok(), "equal\n", "{function}");
}
