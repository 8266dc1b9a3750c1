//! The operations on vectors that GNU C lacks, or that gcc does poorly, as macros. Each has the machine's instruction
//! behind a test of the target, and portable code beside it.
//!
//! A region lies inside a function, where no header of intrinsics can be included. So the macros use the builtins that
//! gcc and clang share, and inline assembly where they share none.

use crate::lir::{Expr, Kind, Type};
use crate::model::{Binary, InstructionSet, Rounding, Scalar};

const AVX: &str = "defined __AVX__";
const AVX2: &str = "defined __AVX2__";
/// Every processor with AVX-512 but the Xeon Phi has all of these.
const AVX512: &str = "defined __AVX512BW__ && defined __AVX512DQ__ && defined __AVX512VL__";
const SSE2: &str = "defined __SSE2__";
const X86_64: &str = "defined __x86_64__";
const NEON: &str = "defined __aarch64__";
const CLANG: &str = "defined __clang__";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operation {
    Broadcast,
    MaskedLoad,
    MaskedStore,
    Any,
    Shuffle,
    SquareRoot,
    Round(Rounding),
    Least,
    Greatest,
    /// Of one number, to `float`.
    Rounded,
    /// Of so many products.
    Dot(usize),
    /// From lanes of this type.
    Resize(Scalar),
}

/// An operation on vectors of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Intrinsic {
    operation: Operation,
    ty: Type,
}

/// The text of a macro where a test of the target holds. In it `@` is the prefix, `$V` the vector's type and `$T` a lane's.
type Version = (String, String);

pub fn vector_name(prefix: &str, ty: Type) -> String {
    format!("{prefix}{}{}", ty.scalar.spelling().replace(' ', "_"), ty.lanes)
}

/// A statement expression that ends in `result`.
fn block(statements: &str, result: &str) -> String {
    format!("__extension__({{ {statements} {result}; }})")
}

/// An x86 instruction on `x`, in both of the assembler's syntaxes. `class` is the constraint for its registers.
fn instruction(name: &str, immediate: Option<u8>, class: &str) -> String {
    let (first, last) = immediate.map_or(Default::default(), |value| (format!("${value}, "), format!(", {value}")));
    let text = format!("{name} {{{first}%1, %0|%0, %1{last}}}");
    block(&format!("$V @result; __asm__(\"{text}\" : \"={class}\"(@result) : \"{class}\"(x));"), "@result")
}

/// The letter by which x86 names integers of so many bytes.
fn letter(bytes: usize) -> &'static str {
    ["b", "w", "d", "q"][bytes.ilog2() as usize]
}

impl Intrinsic {
    pub fn of(expr: &Expr) -> Option<Intrinsic> {
        let operation = match (&expr.kind, &expr.operands[..]) {
            (Kind::Broadcast, _) => Operation::Broadcast,
            (Kind::Load, [_, _]) => Operation::MaskedLoad,
            (Kind::Store, [_, _, _]) => Operation::MaskedStore,
            (Kind::Any, [mask]) => return Some(Intrinsic { operation: Operation::Any, ty: mask.ty }),
            (Kind::Shuffle(_), _) => Operation::Shuffle,
            (Kind::Dot(count), _) => Operation::Dot(*count),
            (Kind::Extreme(Binary::Less), _) => Operation::Least,
            (Kind::Extreme(_), _) => Operation::Greatest,
            (Kind::Rounded, _) => Operation::Rounded,
            (Kind::SquareRoot, _) => Operation::SquareRoot,
            (Kind::Round(rounding), _) => Operation::Round(*rounding),
            (Kind::Convert, [value]) if value.ty.scalar.is_integer() && expr.ty.scalar.is_integer() => {
                Operation::Resize(value.ty.scalar)
            }
            _ => return None,
        };
        Some(Intrinsic { operation, ty: expr.ty })
    }

    pub fn name(self, prefix: &str) -> String {
        let word = match self.operation {
            Operation::Broadcast => "of".into(),
            Operation::MaskedLoad => "load".into(),
            Operation::MaskedStore => "store".into(),
            Operation::Any => "any".into(),
            Operation::Shuffle => "shuffle".into(),
            Operation::Dot(count) => format!("dot{count}"),
            Operation::Least => "min".into(),
            Operation::Greatest => "max".into(),
            Operation::Rounded => return format!("{prefix}rounded"),
            Operation::SquareRoot => "sqrt".into(),
            Operation::Round(rounding) => rounding_names(rounding).0.into(),
            Operation::Resize(from) => format!("from_{}", from.spelling().replace(' ', "_")),
        };
        format!("{}_{word}", vector_name(prefix, self.ty))
    }

    /// The lines that define its macro. It evaluates each argument once. `set` is that of the function in which it is used,
    /// of which the preprocessor knows nothing.
    pub fn definition(self, prefix: &str, set: Option<InstructionSet>) -> Vec<String> {
        let (parameters, mut versions, mut portable) = match self.operation {
            Operation::Broadcast => {
                let copies = vec!["@x"; self.ty.lanes as usize].join(", ");
                ("x", Vec::new(), block("const $T @x = x;", &format!("($V){{{copies}}}")))
            }
            Operation::MaskedLoad => ("first, mask", self.masked(false), self.portable_load()),
            Operation::MaskedStore => ("first, x, mask", self.masked(true), self.portable_store()),
            Operation::Any => ("mask", self.any(), self.portable_any()),
            Operation::Shuffle => {
                let clang = (CLANG.into(), "__builtin_shufflevector(x, y, __VA_ARGS__)".into());
                let lanes = block(&self.integers(), "__builtin_shuffle(x, y, (@integers){__VA_ARGS__})");
                ("x, y, ...", vec![clang], lanes)
            }
            Operation::Dot(count) => ("sum, x, y", self.dot(count), self.portable_dot(count)),
            Operation::Least => ("x, y", self.extreme("min"), self.portable_extreme("<")),
            Operation::Greatest => ("x, y", self.extreme("max"), self.portable_extreme(">")),
            Operation::Rounded => ("model, x", rounded(), if_float("volatile float @result = (float)(x);")),
            Operation::SquareRoot => ("x", self.square_root(), self.portable_call("sqrt")),
            Operation::Round(rounding) => ("x", self.round(rounding), self.portable_call(rounding_names(rounding).0)),
            Operation::Resize(from) => ("x", self.resize(from), self.portable_resize(from)),
        };
        let define = |text: &str| {
            let text = text.replace("$V", &vector_name(prefix, self.ty)).replace("$T", self.ty.scalar.spelling());
            format!("#define {}({parameters}) {}", self.name(prefix), text.replace('@', prefix))
        };
        if let Some(set) = set {
            let known: &[_] =
                if set == InstructionSet::Avx512 { &[AVX512, AVX2, AVX, SSE2] } else { &[AVX2, AVX, SSE2] };
            let not_clang = format!("!{CLANG}");
            let is_known = |part: &str| {
                part == not_clang
                    || part == X86_64
                    || known.iter().flat_map(|test| test.split(" && ")).any(|own| own == part)
            };
            if let Some(best) = versions.iter().position(|(test, _)| test.split(" && ").all(is_known)) {
                portable = versions.swap_remove(best).1;
            }
            versions.clear();
        }
        let mut lines = Vec::new();
        for (test, text) in &versions {
            lines.push(format!("#{} {test}", if lines.is_empty() { "if" } else { "elif" }));
            lines.push(define(text));
        }
        if lines.is_empty() {
            vec![define(&portable)]
        } else {
            [lines, vec!["#else".into(), define(&portable), "#endif".into()]].concat()
        }
    }

    fn bytes(self) -> usize {
        self.ty.scalar.bytes() * self.ty.lanes as usize
    }

    /// Defines `@integers`, a vector with lanes as wide, in the types that the builtins take.
    fn integers(self) -> String {
        let lane = ["char", "short", "int", "long long"][self.ty.scalar.bytes().ilog2() as usize];
        format!("typedef {lane} @integers __attribute__((__vector_size__({})));", self.bytes())
    }

    /// A loop over the lanes, after `declarations`.
    fn each_lane(self, declarations: &str, body: &str) -> String {
        format!("{declarations} int @at; for (@at = 0; @at < {}; @at++) {body};", self.ty.lanes)
    }

    /// AVX-512's form of the vector `mask`: one bit a lane.
    fn mask_bits(self) -> String {
        format!("__builtin_ia32_cvt{}2mask{}((@integers)(mask))", letter(self.ty.scalar.bytes()), 8 * self.bytes())
    }

    fn masked(self, stores: bool) -> Vec<Version> {
        let bytes = self.bytes();
        let lane = self.ty.scalar.bytes();
        let version = |test: &str, builtin: String, arguments: [&str; 2]| {
            let arguments: String =
                arguments.iter().filter(|text| !text.is_empty()).map(|text| format!(", {text}")).collect();
            let call = match stores {
                true => format!("__builtin_ia32_{builtin}((void *)&(first){arguments})"),
                false => format!("($V)__builtin_ia32_{builtin}((const void *)&(first){arguments})"),
            };
            (test.to_owned(), block(&self.integers(), &call))
        };
        let (verb, value) = if stores { ("store", "(@integers)(x)") } else { ("load", "") };
        let mut versions = Vec::new();
        if [16, 32, 64].contains(&bytes) {
            let mode = ["qi", "hi", "si", "di"][lane.ilog2() as usize];
            let other_lanes = if stores { value } else { "(@integers){0}" };
            versions.push(version(
                AVX512,
                format!("{verb}dqu{mode}{}_mask", 8 * bytes),
                [other_lanes, &self.mask_bits()],
            ));
        }
        if [16, 32].contains(&bytes) && lane >= 4 {
            let builtin = format!("mask{verb}{}{}", letter(lane), if bytes == 32 { "256" } else { "" });
            versions.push(version(AVX2, builtin, ["(@integers)(mask)", value]));
        }
        versions
    }

    fn portable_load(self) -> String {
        let declarations = format!(
            "{} const @integers @mask = (@integers)(mask); const $T *const @first = &(first); $V @result = {{0}};",
            self.integers()
        );
        block(&self.each_lane(&declarations, "if (@mask[@at]) @result[@at] = @first[@at]"), "@result")
    }

    fn portable_store(self) -> String {
        let declarations = format!(
            "{} const @integers @mask = (@integers)(mask); const $V @x = x; $T *const @first = &(first);",
            self.integers()
        );
        block(&self.each_lane(&declarations, "if (@mask[@at]) @first[@at] = @x[@at]"), "(void)0")
    }

    fn any(self) -> Vec<Version> {
        let of_bytes = |test: &str| {
            let bytes = Intrinsic { ty: Type { scalar: Scalar::Char, lanes: self.bytes() as i64 }, ..self };
            let bits = format!("__builtin_ia32_pmovmskb{}((@integers)(mask)) != 0", 8 * self.bytes());
            (test.to_owned(), block(&bytes.integers(), &bits))
        };
        match self.bytes() {
            64 => vec![(AVX512.into(), block(&self.integers(), &format!("{} != 0", self.mask_bits())))],
            32 => vec![of_bytes(AVX2)],
            16 => vec![of_bytes(SSE2)],
            _ => Vec::new(),
        }
    }

    fn portable_any(self) -> String {
        block(&self.each_lane("const $V @mask = mask; $T @bits = 0;", "@bits |= @mask[@at]"), "@bits != 0")
    }

    /// Defines `@bits`, a vector of as many lanes whose arithmetic wraps.
    fn unsigned(self) -> String {
        format!("typedef unsigned @bits __attribute__((__vector_size__({})));", self.bytes())
    }

    fn dot(self, count: usize) -> Vec<Version> {
        let assembly = |name: &str, class: &str, output: &str, [x, y]: [&str; 2]| {
            format!("__asm__(\"{name} {{%2, %1, %0|%0, %1, %2}}\" : {output} : \"{class}\"({x}), \"{class}\"({y}));")
        };
        let in_pairs = |class: &str| {
            let pairs =
                |result: &str, factors| assembly("vpmaddwd", class, &format!("\"={class}\"({result})"), factors);
            let unsigned = self.unsigned();
            if count == 2 {
                return block(
                    &format!("{unsigned} @bits @all; {}", pairs("@all", ["x", "y"])),
                    "($V)((@bits)(sum) + @all)",
                );
            }
            let halves = format!("typedef short @halves __attribute__((__vector_size__({})));", self.bytes());
            let even = pairs("@even", ["@x & 0xff00ff", "(@halves)(@y << 8 & 0xff00ff00) >> 8"]);
            let odd = pairs("@odd", ["@x >> 8 & 0xff00ff", "(@halves)@y >> 8"]);
            let declarations = format!("{unsigned} {halves} @bits @x = (@bits)(x), @y = (@bits)(y), @even, @odd;");
            block(&format!("{declarations} {even} {odd}"), "($V)((@bits)(sum) + @even + @odd)")
        };
        let fused = assembly(if count == 4 { "vpdpbusd" } else { "vpdpwssd" }, "v", "\"+v\"(@result)", ["x", "y"]);
        let fused =
            (format!("defined __AVX512VNNI__ && {AVX512}"), block(&format!("$V @result = sum; {fused}"), "@result"));
        match self.bytes() {
            64 => vec![fused, (AVX512.into(), in_pairs("v"))],
            16 | 32 => vec![fused, (AVX2.into(), in_pairs("x"))],
            _ => Vec::new(),
        }
    }

    /// Shifts take each factor out of its lane, with or without its sign.
    fn portable_dot(self, count: usize) -> String {
        let width = 32 / count;
        let factor = |name: &str, at: usize, is_signed: bool| {
            let ty = if is_signed { "$V" } else { "@bits" };
            format!("(@bits)(({ty})(@{name} << {}) >> {})", 32 - width * (at + 1), 32 - width)
        };
        let products: String =
            (0..count).map(|at| format!(" + {} * {}", factor("x", at, count == 2), factor("y", at, true))).collect();
        let declarations = format!("{} const @bits @x = (@bits)(x), @y = (@bits)(y);", self.unsigned());
        block(&declarations, &format!("($V)((@bits)(sum){products})"))
    }

    /// gcc does not find these instructions in a blend, and clang needs no help. On reals they give the second operand
    /// unless the first is ahead, as C's choice does.
    fn extreme(self, name: &str) -> Vec<Version> {
        let scalar = self.ty.scalar;
        let name = match scalar.is_integer() {
            true => format!("vp{name}{}{}", if scalar.is_unsigned() { "u" } else { "s" }, letter(scalar.bytes())),
            false => format!("v{name}{}", self.real_suffixes().0),
        };
        let (test, class) = match self.bytes() {
            // A plain `char` may have either sign.
            _ if scalar == Scalar::Char => return Vec::new(),
            16 | 32 if !scalar.is_integer() || scalar.bytes() < 8 => (AVX2, "x"),
            16 | 32 | 64 => (AVX512, "v"),
            _ => return Vec::new(),
        };
        let assembly = format!(
            "$V @result; __asm__(\"{name} {{%2, %1, %0|%0, %1, %2}}\" : \"={class}\"(@result) : \"{class}\"(x), \"{class}\"(y));"
        );
        vec![(format!("{test} && !{CLANG}"), block(&assembly, "@result"))]
    }

    fn portable_extreme(self, order: &str) -> String {
        let declarations =
            format!("{} const $V @x = x, @y = y; const @integers @mask = (@integers)(@x {order} @y);", self.integers());
        block(&declarations, "($V)((@mask & (@integers)@x) | (~@mask & (@integers)@y))")
    }

    /// The ends of the names of x86's and of ARM's instructions on these reals.
    fn real_suffixes(self) -> (&'static str, &'static str) {
        if self.ty.scalar == Scalar::Float { ("ps", "4s") } else { ("pd", "2d") }
    }

    fn on_arm(self, name: &str) -> Option<Version> {
        let lanes = self.real_suffixes().1;
        let assembly = format!("$V @result; __asm__(\"{name} %0.{lanes}, %1.{lanes}\" : \"=w\"(@result) : \"w\"(x));");
        (self.bytes() == 16).then(|| (NEON.into(), block(&assembly, "@result")))
    }

    fn square_root(self) -> Vec<Version> {
        let name = format!("sqrt{}", self.real_suffixes().0);
        let mut versions = match self.bytes() {
            64 => vec![(AVX512.into(), instruction(&format!("v{name}"), None, "v"))],
            16 | 32 => vec![(AVX.into(), instruction(&format!("v{name}"), None, "x"))],
            _ => Vec::new(),
        };
        versions.extend((self.bytes() == 16).then(|| (SSE2.into(), instruction(&name, None, "x"))));
        versions.into_iter().chain(self.on_arm("fsqrt")).collect()
    }

    fn round(self, rounding: Rounding) -> Vec<Version> {
        let (_, mode, on_arm) = rounding_names(rounding);
        let suffix = self.real_suffixes().0;
        let on_x86 = match self.bytes() {
            64 => Some((AVX512.into(), instruction(&format!("vrndscale{suffix}"), Some(mode), "v"))),
            16 | 32 => Some((AVX.into(), instruction(&format!("vround{suffix}"), Some(mode), "x"))),
            _ => None,
        };
        on_x86.into_iter().chain(self.on_arm(on_arm)).collect()
    }

    fn portable_call(self, function: &str) -> String {
        let suffix = if self.ty.scalar == Scalar::Float { "f" } else { "" };
        let call = format!("@result[@at] = __builtin_{function}{suffix}(@result[@at])");
        block(&self.each_lane("$V @result = x;", &call), "@result")
    }

    /// gcc converts lane by lane, or by halves, where one instruction would do. Clang needs no help.
    fn resize(self, from: Scalar) -> Vec<Version> {
        let [old, new] = [from, self.ty.scalar].map(Scalar::bytes);
        let letters = format!("{}{}", letter(old), letter(new));
        let [narrow_bytes, wide_bytes] = [old.min(new), old.max(new)].map(|bytes| bytes * self.ty.lanes as usize);
        let widen = format!("vpmov{}x{letters}", if from.is_unsigned() { "z" } else { "s" });
        let (test, text) = match wide_bytes {
            // A plain `char` may have either sign.
            _ if narrow_bytes < 8 || from == Scalar::Char => return Vec::new(),
            32 | 64 if new < old => (AVX512, instruction(&format!("vpmov{letters}"), None, "v")),
            64 => (AVX512, instruction(&widen, None, "v").replace("\"v\"(x)", "\"vm\"(x)")),
            32 => (AVX2, instruction(&widen, None, "x").replace("\"x\"(x)", "\"xm\"(x)")),
            _ => return Vec::new(),
        };
        vec![(format!("{test} && {X86_64} && !{CLANG}"), text)]
    }

    /// gcc converts in vectors only to twice or half the width.
    fn portable_resize(self, from: Scalar) -> String {
        let [old, new] = [from, self.ty.scalar].map(Scalar::bytes);
        let mut widths: Vec<_> =
            [2, 4].into_iter().filter(|&width| old.min(new) < width && width < old.max(new)).collect();
        if new < old {
            widths.reverse();
        }
        let step = |value: String, width: usize| {
            let lane = Scalar::integer_of(width, false).spelling();
            let size = width * self.ty.lanes as usize;
            format!("__builtin_convertvector({value}, {lane} __attribute__((__vector_size__({size}))))")
        };
        format!("__builtin_convertvector({}, $V)", widths.into_iter().fold("x".into(), step))
    }
}

/// The `@result` of the statements if `model` is a `float`, and otherwise `x`.
fn if_float(statements: &str) -> String {
    let is_float = "__builtin_types_compatible_p(__typeof__(model), float)";
    format!("__builtin_choose_expr({is_float}, {}, x)", block(statements, "@result"))
}

/// An empty instruction hides the number from gcc 12, which would drop the rounding. Clang needs none.
fn rounded() -> Vec<Version> {
    let hidden = |class: &str| if_float(&format!("float @result = (float)(x); __asm__(\"\" : \"+{class}\"(@result));"));
    vec![
        (CLANG.into(), if_float("float @result = (float)(x);")),
        (SSE2.into(), hidden("x")),
        (NEON.into(), hidden("w")),
    ]
}

/// The function of libm, x86's number for the mode, and ARM's instruction.
fn rounding_names(rounding: Rounding) -> (&'static str, u8, &'static str) {
    match rounding {
        Rounding::Down => ("floor", 1, "frintm"),
        Rounding::Up => ("ceil", 2, "frintp"),
        Rounding::TowardZero => ("trunc", 3, "frintz"),
        Rounding::Current => ("nearbyint", 4, "frinti"),
    }
}
