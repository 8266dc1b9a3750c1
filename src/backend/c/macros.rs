//! The macros, vector types and parameters that printed lines use, and the block that defines them.

use std::collections::BTreeSet;

use super::intrinsics::vector_name;
use super::printer::Printer;
use super::{team, trips};
use crate::lir::Type;
use crate::math::Var;
use crate::model::{Fact, Team, Value};

const IVDEP: &str = " _Pragma(\"GCC ivdep\")";

/// The macros that generated code may use. `@` is the prefix, and `$` the letters of a numeral.
/// Each one follows those that use it.
const MACROS: [(&str, &str); 18] = [
    ("widen", "(low, high, value) (low = @min(low, (long)(value)), high = @max(high, (long)(value)))"),
    ("min", "(a, b) ((a) < (b) ? (a) : (b))"),
    ("max", "(a, b) ((a) > (b) ? (a) : (b))"),
    ("floor", "(a, b) (((a) < 0 ? (a) - (b) + 1 : (a)) / (b))"),
    ("blend", "(mask, a, b) (((mask) & (a)) | (~(mask) & (b)))"),
    // It is signed, so that a range which is measured too wide may begin below 0.
    ("address", "(p, i) (long)((__UINTPTR_TYPE__)(p) + (__UINTPTR_TYPE__)(i) * sizeof *(p))"),
    ("length", "(row) (@array(row) ? (long)(sizeof(row) / sizeof((row)[0])) : 0)"),
    ("array", "(x) !@is(x, __typeof__(&(x)[0]))"),
    (
        "restricted",
        "(p) (@is(__typeof__(p) *, __typeof__(*p) *__restrict *) || @is(__typeof__(p) *, __typeof__(*p) *const __restrict *))",
    ),
    ("constant", "(x, type) (@is(x, type) && @literal(x))"),
    // A cast takes in all of `x` only if no operator stands outside its parentheses.
    ("literal", "(x) (__builtin_choose_expr(__builtin_constant_p(x), 1, 0) && sizeof((char)x) == 1)"),
    ("numeral", "(x) !__builtin_strcmp(&@text((x))[__builtin_strspn(@text((x)), \"$\")], \"\")"),
    ("is", "(x, type) __builtin_types_compatible_p(__typeof__(x), type)"),
    ("same", "(a, b) !__builtin_strcmp(@text(a), @text(b))"),
    ("text", "(x) #x"),
    ("short", " _Pragma(\"GCC unroll 1\")"),
    ("scalar", " __asm__(\"\" :)"),
    ("independent", IVDEP),
];

/// Lines that open a block and lines that close it.
pub struct Enclosure {
    pub opening: Vec<String>,
    pub closing: Vec<String>,
}

pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// The lines one level further in.
pub fn indented(lines: &[String]) -> impl Iterator<Item = String> {
    lines.iter().map(|line| if line.starts_with('#') { line.clone() } else { format!("  {line}") })
}

/// The printer's lines in a block, after all that they use.
pub fn enclose(printer: &Printer) -> Vec<String> {
    let Enclosure { opening, closing } = enclosure(printer, None);
    opening.into_iter().chain(indented(&printer.lines)).chain(closing).collect()
}

/// What stands around the printer's lines. If they hold a vote, `voters` is the team.
pub fn enclosure(printer: &Printer, voters: Option<&Team>) -> Enclosure {
    let prefix = &printer.names.prefix;
    let printed: BTreeSet<_> = printer.lines.iter().flat_map(|line| words(line)).collect();
    let mut used: BTreeSet<_> = printed.into_iter().map(String::from).collect();
    let counts = trips::macros(printer);
    for (name, definition) in &counts {
        if used.contains(name) {
            used.extend(words(definition).map(String::from));
        }
    }
    let mut declarations = parameters(printer, &mut used);
    if let Some(team) = voters {
        let mut needed = words(&printer.names.show(&team.meets)).map(String::from).collect();
        declarations.splice(0..0, team::open_vote(&printer.names, team, parameters(printer, &mut needed)));
        used.extend(needed);
    }
    declarations.extend(printer.vector_types.iter().map(|&ty| vector_definition(prefix, ty)));

    let spelled = |definition: &str| definition.replace('@', prefix).replace('$', Fact::NUMERAL_LETTERS);
    let common = MACROS.map(|(name, definition)| (format!("{prefix}{name}"), spelled(definition)));
    let mut opening = Vec::new();
    let mut closing = vec!["}".to_owned()];
    for (name, definition) in counts.into_iter().chain(common) {
        if !used.contains(&name) {
            continue;
        }
        used.extend(words(&definition).map(String::from));
        let define = format!("#define {name}{definition}");
        if definition == IVDEP {
            // Clang has no such pragma, and warns of it.
            opening.extend([
                "#ifdef __clang__".into(),
                format!("#define {name}"),
                "#else".into(),
                define,
                "#endif".into(),
            ]);
        } else {
            opening.push(define);
        }
        closing.push(format!("#undef {name}"));
    }
    for intrinsic in &printer.intrinsics {
        opening.extend(intrinsic.definition(prefix, None));
        closing.push(format!("#undef {}", intrinsic.name(prefix)));
    }
    opening.push("{".into());
    opening.extend(indented(&declarations));
    Enclosure { opening, closing }
}

/// The declarations of the parameters that are among the `used` words. It adds the words that those use.
fn parameters(printer: &Printer, used: &mut BTreeSet<String>) -> Vec<String> {
    let names = &printer.names;
    let mut declarations = Vec::new();
    for (index, parameter) in printer.scop.parameters.iter().enumerate().rev() {
        let name = names.of(Var::Parameter(index));
        if !used.contains(&name) {
            continue;
        }
        let mut lines = Vec::new();
        let value = match &parameter.value {
            Value::Source { text, when } if *when == 1.into() => text.clone(),
            Value::Source { text, when } => format!("{} ? (long)({text}) : 0", names.operand(when)),
            Value::Derived(product) => names.show(product),
            Value::LeastOwn(share) => {
                lines = team::find_share(names, share, index);
                let [least, _] = team::ends_of_share(names, share, index);
                least
            }
            Value::GreatestOwn(share) => {
                used.insert(names.of(Var::Parameter(index - 1)));
                let [_, greatest] = team::ends_of_share(names, share, index - 1);
                greatest
            }
            Value::IsPrimary => {
                let variable = format!("{}primary{index}", names.prefix);
                lines = team::find_primary(&variable);
                variable
            }
            Value::Quotient(dividend, divisor) => {
                let divisor = names.operand(divisor);
                format!("{divisor} > 0 ? {}floor({}, {divisor}) : 0", names.prefix, names.show(dividend))
            }
            Value::GreatestTrips(_) => {
                declarations.insert(0, format!("long {name} = 0;"));
                continue;
            }
        };
        used.extend(lines.iter().chain([&value]).flat_map(|line| words(line)).map(String::from));
        lines.push(format!("const long {name} = {value};"));
        declarations.splice(0..0, lines);
    }
    declarations
}

/// A vector is aligned only as its elements are, so that it can begin at any of them.
fn vector_definition(prefix: &str, ty: Type) -> String {
    let bytes = ty.scalar.bytes() as i64;
    let attributes = format!("__attribute__((__vector_size__({}), __aligned__({bytes})))", bytes * ty.lanes);
    format!("typedef {} {} {attributes};", ty.scalar.spelling(), vector_name(prefix, ty))
}
