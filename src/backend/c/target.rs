//! How gcc is told to compile one function for more instructions than its flags name, and how it asks the processor for them.

use crate::model::InstructionSet;

/// The condition on the compiler. Only gcc has nested functions, and before version 12 `optimize` undoes other flags.
/// The x87 unit would round otherwise than the vectors do.
pub const COMPILER_TEST: &str = "defined __x86_64__ && __GNUC__ >= 12 && !defined __clang__ && !defined __cplusplus \
    && !defined __INTEL_COMPILER && !defined __NVCOMPILER && __FLT_EVAL_METHOD__ != 2";
/// Under such flags the user's own loops round each product, so the new ones must too.
const NEVER_FUSES: &str = "!defined __FMA__ && !defined __AVX512F__ && !defined __FAST_MATH__";

/// C that tests the processor. The builtin reads a variable, which in a function of its own no `default(none)` forbids.
pub fn processor_test(set: InstructionSet, prefix: &str) -> String {
    let tests: Vec<_> = set.features().iter().map(|feature| format!("__builtin_cpu_supports(\"{feature}\")")).collect();
    format!("__extension__({{ int {prefix}has(void) {{ return {}; }} {prefix}has(); }})", tests.join(" && "))
}

/// The lines that give each option to `write`.
fn options(set: InstructionSet, write: impl Fn(&str) -> String) -> Vec<String> {
    vec![
        // Its vectoriser fuses the products of complex numbers in spite of the first option (gcc's bug 107647).
        format!("#if {NEVER_FUSES} && __GNUC__ == 12"),
        write("optimize(\"fp-contract=off\", \"no-tree-loop-vectorize\", \"no-tree-slp-vectorize\")"),
        format!("#elif {NEVER_FUSES}"),
        write("optimize(\"fp-contract=off\")"),
        "#endif".into(),
        // As a pragma it changes the macros that the test reads, so it comes last.
        write(&format!("target(\"{}\")", set.features().join(","))),
    ]
}

/// The lines before a function's definition.
pub fn attributes(set: InstructionSet) -> Vec<String> {
    options(set, |option| format!("__attribute__((__{}))", option.replacen('(', "__(", 1)))
}

/// The same for all the functions that follow in a file.
pub fn pragmas(set: InstructionSet) -> String {
    options(set, |option| format!("#pragma GCC {option}")).join("\n") + "\n"
}
