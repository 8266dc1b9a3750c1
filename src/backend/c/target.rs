//! How gcc is told to compile one function for more instructions than its flags name, and how it asks the processor for them.

use crate::model::InstructionSet;

/// The condition on the compiler. Only gcc has nested functions, and before version 12 `optimize` undoes other flags.
pub const COMPILER_TEST: &str = "defined __x86_64__ && __GNUC__ >= 12 && !defined __clang__ && !defined __cplusplus \
    && !defined __INTEL_COMPILER && !defined __NVCOMPILER";
/// Under such flags the user's own loops round each product, so the new ones must too.
const NEVER_FUSES: &str = "!defined __FMA__ && !defined __AVX512F__ && !defined __FAST_MATH__";

/// C for each of the tests that the processor must pass.
pub fn processor_tests(set: InstructionSet) -> impl Iterator<Item = String> {
    set.features().iter().map(|feature| format!("__builtin_cpu_supports(\"{feature}\")"))
}

/// The lines that give each option to `write`.
fn options(set: InstructionSet, write: impl Fn(&str) -> String) -> Vec<String> {
    vec![
        format!("#if {NEVER_FUSES}"),
        write("optimize(\"fp-contract=off\")"),
        // Its vectoriser fuses the products of complex numbers in spite of that (gcc's bug 107647).
        "#if __GNUC__ == 12".into(),
        write("optimize(\"no-tree-loop-vectorize\", \"no-tree-slp-vectorize\")"),
        "#endif".into(),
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
