//! Random kernels for vector code: every type of number, branches, the library's functions, windows, pipelines and
//! interleaved channels. Their loops are long enough for wide vectors, and each array touches a protected page.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Each type, with the bits that the magnitudes of its data have. A real has none.
const TYPES: [(&str, u32); 10] = [
    ("signed char", 8),
    ("unsigned char", 8),
    ("char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 18),
    ("unsigned", 18),
    ("long", 18),
    ("float", 0),
    ("double", 0),
];
/// An `int` of so many bits cannot overflow.
const BIT_LIMIT: u32 = 30;

/// `a`, `b` and `order` have `n * m` elements and are read, and so has `out`, which is written. `wide` and `spread` have
/// three times as many.
pub const SIGNATURE: &str = "(int n, int m, int size, int stride, const A *a, const B *b, const A *wide, const int *order, \
    R *out, R *spread)";

/// Calls each kernel with the arrays just before a protected page, and just after one.
pub const DRIVER: &str = r#"
#include <sys/mman.h>
enum { PAGE = 1 << 16, ROOM = 2 * PAGE, ARRAYS = 6 };
static char *rooms[ARRAYS];
static unsigned state;
static int next(void) { return (state = state * 1664525u + 1013904223u) >> 8; }
static double real(void) {
    static const double odd[] = {0.0, -0.0, 0.5, -2.5, 1e30, INFINITY, NAN};
    return next() % 16 ? (next() % 4001 - 2000) / 64.0 : odd[next() % 7];
}
static long whole(int is_narrow, int is_signed) {
    static const long ends[] = {0, 1, -1, 127, -128, 255, 32767, -32768};
    long value = next() % 4 ? next() % 200001 - 100000 : ends[next() % 8];
    return is_narrow || is_signed ? value : labs(value);
}
#define PLACE(T, at, count) (T *)(at_end ? rooms[at] + ROOM - sizeof(T) * (count) : rooms[at])
#define FILLED(T, name, at, count) T *name = PLACE(T, at, count); \
    for (int e = 0; e < (count); e++) name[e] = (T)0.5 ? (T)real() : (T)whole(sizeof(T) < 4, (T)-1 < 0)
typedef void kernel SIGNATURE;
static void call(kernel *function, const int *sizes, int at_end, R *results) {
    const int n = sizes[0], m = sizes[1], cells = n * m;
    state = cells + at_end;
    FILLED(A, a, 0, cells); FILLED(B, b, 1, cells); FILLED(A, wide, 2, 3 * cells);
    FILLED(R, out, 3, cells); FILLED(R, spread, 4, 3 * cells);
    int *order = PLACE(int, 5, cells);
    for (int e = 0; e < cells; e++) order[e] = next() % cells;
    function(n, m, sizes[2], sizes[3], a, b, wide, order, out, spread);
    memcpy(results, out, sizeof(R) * cells), memcpy(results + cells, spread, sizeof(R) * 3 * cells);
}
int main(void) {
    static const int calls[][4] = {{0, 0, 1, 1}, {1, 1, 1, 1}, {3, 5, 3, 2}, {7, 37, 3, 1}, {9, 70, 2, 2}, {3, 211, 3, 2},
        {37, 9, 4, 1}, {70, 6, 3, 2}, {8, 64, 1, 3}};
    static R expected[4000], found[4000];
    for (int at = 0; at < ARRAYS; at++) {
        rooms[at] = (char *)mmap(0, ROOM + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
        if (mprotect(rooms[at], ROOM, PROT_READ | PROT_WRITE)) return 2;
    }
    for (size_t one = 0; one < 2 * (sizeof calls / sizeof calls[0]); one++) {
        const int *sizes = calls[one / 2];
        call(kernels[0], sizes, one % 2, expected);
        for (size_t variant = 1; variant < sizeof kernels / sizeof kernels[0]; variant++) {
            call(kernels[variant], sizes, one % 2, found);
            for (int e = 0; e < 4 * sizes[0] * sizes[1]; e++)
                if (memcmp(&expected[e], &found[e], sizeof(R)) && (expected[e] == expected[e] || found[e] == found[e]))
                    return printf("\nvariant %zu differs in call %zu at %d\n", variant, one, e), 1;
        }
    }
}
"#;

/// The regions. `$V` is a value, `$C` a test and `$S` a statement, all for row `i` and column `j`. `$K` is the window's size.
const SHAPES: [&str; 22] = [
    "ROWS COLUMNS { $S $S }",
    "ROWS COLUMNS { if ($C) continue; $S if (j > 0) out[i * m + j] = $V; }",
    // A window with a stride and a padding.
    "ROWS for (int j = 0; j < m / stride; j++) { SUM sum = 1; for (int k = 0; k < $K; k++) { int at = j * stride + k - 1; \
     if (at >= 0 && at < m) sum += TERM(wide[k < 3 ? k : 2], b[i * m + at]); } out[i * m + j] = RESULT(sum); }",
    // A product of matrices.
    "ROWS COLUMNS { SUM sum = 0; for (int k = 0; k < n && k < m; k++) sum += TERM(a[i * m + k], b[k * m + j]); \
     out[i * m + j] = RESULT(sum); }",
    // The place of the least.
    "COLUMNS { B best = b[j]; int which = 0; ROWS if (b[i * m + j] < best && $C) { best = b[i * m + j]; which = i; } \
     out[j] = which; }",
    // The same in memory.
    "COLUMNS { out[j] = 100; ROWS if ($C) { if (out[j] > 1) out[j] = $V; spread[j] = i; } }",
    // Statements that share only a first, a last or a middle iteration with the others.
    "ROWS COLUMNS { R own; if (j == 0) own = $V; else own = $V; out[i * m + j] = own; \
     if (i == n - 1 && j == m - 1) spread[0] = own > 0 ? own : (R)(a[i * m + j] > 0); }",
    "ROWS COLUMNS { if (j <= size) pairs[j].near = $V; else pairs[j].near = $V; \
     pairs[j].far = $V; if (j >= size) out[i * m + j] = pairs[j].near > 1 ? pairs[j].near : pairs[j].far; }",
    // A pipeline through two temporaries.
    "ROWS COLUMNS first[i * m + j] = $V; ROWS COLUMNS second[i * m + j] = first[i * m + j] > 1 ? first[i * m + j] : $V; \
     for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++) \
     out[i * m + j] = $C ? second[(i - 1) * m + j + 1] : first[i * m + j] < 0 ? second[i * m + j] : second[(i + 1) * m + j - 1];",
    // Interleaved channels.
    "ROWS for (int x = 1; x < m - 1; x++) for (int c = 0; c < 3; c++) { SUM sum = 0; for (int k = -1; k <= 1; k++) \
     sum += TERM(wide[(i * m + x + k) * 3 + c], b[k + 1]); spread[(i * m + x) * 3 + c] = RESULT(sum); }",
    // A recurrence through a scratch row.
    "ROWS { R last = 0; COLUMNS { first[j] = $C ? last : $V; last = first[j]; } \
     for (int j = m - 1; j >= 0; j--) out[i * m + j] = j < m - 1 && first[j + 1] > 0 ? first[j + 1] : first[j]; }",
    // The same through a workspace of the caller's, with a store that data decides.
    "ROWS { COLUMNS spread[j] = j > 0 && $C ? spread[j - 1] : $V; COLUMNS if ($C) spread[j] = $V; \
     for (int j = m - 1; j >= 0; j--) out[i * m + j] = j < m - 1 && spread[j + 1] > 0 ? spread[j + 1] : spread[j]; }",
    // Two sweeps that share a workspace, and fill other parts of it.
    "for (int t = 0; t < size; t++) { ROWS { for (int j = 0; j < m && j <= i; j++) spread[j] = $V; \
     for (int j = 0; j < m && j <= i; j++) if (spread[j] > 0) out[i * m + j] = spread[j]; } \
     COLUMNS { for (int i = 0; i < n; i += 2) spread[i] = out[i * m + j]; \
     for (int i = 2; i < n; i += 2) out[i * m + j] = $C ? spread[i - 2] : spread[i]; } }",
    // Time steps between two planes.
    "for (int t = 0; t < 3 * size; t++) { for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++) \
     spread[i * m + j] = out[i * m + j - 1] > out[(i + 1) * m + j] ? out[(i - 1) * m + j] : out[i * m + j + 1]; \
     for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++) \
     out[i * m + j] = spread[i * m + j + 1] < spread[(i - 1) * m + j] ? spread[(i + 1) * m + j] : spread[i * m + j - 1]; }",
    // Elements that are copied ahead of the loop that uses them, and rows that come in blocks.
    "ROWS for (int c = 0; c < 3; c++) for (int k = 0; k < n && k < m; k++) { R copy = wide[(i * 3 + c) * m + k]; \
     COLUMNS if (copy > b[k * m + j]) spread[(i * 3 + c) * m + j] = $C ? copy : $V; }",
    "for (int block = 0; block < n - 2; block += 3) COLUMNS { R copy = b[j]; for (int i = block; i < block + 3; i++) \
     out[i * m + j] = $C ? copy : $V; }",
    // A branch around a loop, with a temporary of its own.
    "ROWS COLUMNS if ($C) { R kept = $V; for (int c = 0; c < 3; c++) spread[(i * m + j) * 3 + c] = c == 1 ? kept : $V; }",
    // Columns that each pass updates from an earlier one.
    "for (int k = 0; k < m; k++) for (int j = k + 1; j < m; j++) { ROWS spread[j] = i == 0 || out[i * m + j] > spread[j] \
     ? out[i * m + j] : spread[j]; ROWS out[i * m + j] = a[i * m + k] > 0 ? spread[j] : out[i * m + j]; }",
    // A row of sums that goes through a workspace, inside two more loops.
    "ROWS for (int c = 0; c < 3; c++) { COLUMNS { SUM sum = 0; for (int k = 0; k < n && k < m; k++) \
     sum += TERM(wide[(i * 3 + c) * m + k], b[k * m + j]); first[j] = RESULT(sum); } \
     COLUMNS spread[(i * 3 + c) * m + j] = first[j]; }",
    // A batch of small problems, each solved in place.
    "ROWS { COLUMNS out[i * m + j] = $V; COLUMNS for (int k = 0; k < j && k < 5; k++) \
     if ($C) out[i * m + j] = out[i * m + k] > 0 ? out[i * m + k] : out[i * m + j]; }",
    // A table of intervals.
    "for (int i = n - 1; i >= 0; i--) for (int j = i + 1; j < m && j < n; j++) for (int k = i + 1; k < j; k++) \
     out[i * m + j] = out[i * m + j] >= out[k * m + j] ? out[i * m + j] : out[k * m + j];",
    // Sweeps in two colours.
    "for (int t = 0; t < size; t++) for (int colour = 0; colour < 2; colour++) for (int i = 1; i < n - 1; i++) \
     for (int j = 1 + (i + colour) % 2; j < m - 1; j += 2) \
     out[i * m + j] = out[i * m + j - 1] > out[(i + 1) * m + j] ? out[(i - 1) * m + j] : out[i * m + j + 1];",
];

/// An expression, with the bits of its magnitude if it is an integer.
type Value = (String, u32);

struct Writer {
    random: ChaCha8Rng,
    /// The types `A`, `B` and `R`.
    types: [(&'static str, u32); 3],
}

/// The declarations, and a function named `kernel` with one region.
pub fn kernel(seed: u64) -> (String, String) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let shape = SHAPES[seed as usize % SHAPES.len()];
    // Dot products need narrow factors.
    let inputs = if shape.contains("TERM") && random.random_bool(0.7) { &TYPES[..4] } else { &TYPES[..] };
    let types = [inputs, inputs, &TYPES].map(|types| *types.choose(&mut random).unwrap());
    let [(a, a_bits), (b, b_bits), (result, _)] = types;
    let (sum, term) = match a_bits + b_bits {
        _ if a_bits == 0 || b_bits == 0 => ("float", "x * y"),
        ..=24 => ("int", "x * y"),
        _ => ("int", "(short)(x >> 4) * (short)(y >> 4) / 64"),
    };
    let term = term.replace("x", "(x)").replace("y", "(y)");
    let headers = ["math", "stdio", "stdlib", "string"].map(|name| format!("#include <{name}.h>\n")).concat();
    let prelude = format!(
        "{headers}typedef {a} A;\ntypedef {b} B;\ntypedef {result} R;\nstruct pair {{ R near, far; }};\n#define TERM(x, y) {term}\n\
         #define RESULT(x) ((x) > -9e6 && (x) < 9e6 ? (R)(int)(x) : 3)\n"
    );
    let mut writer = Writer { random, types };
    let mut region = shape
        .replace("ROWS", "for (int i = 0; i < n; i++)")
        .replace("COLUMNS", "for (int j = 0; j < m; j++)")
        .replace("SUM", sum)
        .replace("$K", writer.pick(&["size", "3", "5"]));
    while let Some(at) = region.find('$') {
        let text = match &region[at..at + 2] {
            "$V" => writer.result(),
            "$C" => writer.test(2),
            _ => writer.statement(2),
        };
        region.replace_range(at..at + 2, &text);
    }
    let temporaries = "R *first = malloc(sizeof(R) * (n * m + 1)), *second = malloc(sizeof(R) * (n * m + 1));\n\
        struct pair pairs[256];";
    let body = format!("{temporaries}\n#pragma scop\n{region}\n#pragma endscop\nfree(first), free(second);");
    (prelude, format!("void kernel{SIGNATURE} {{\n{body}\n}}\n"))
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.random).unwrap()
    }

    fn element(&mut self) -> Value {
        let (name, (ty, bits)) = if self.random.random() { ("a", self.types[0]) } else { ("b", self.types[1]) };
        let form = match self.random.random_range(0..3) {
            0 => self.pick(&[
                "X[i * m + m - 1 - j]",
                "X[j * n + i]",
                "X[i * m]",
                "X[order[i * m + j]]",
                "X[i * m + (j + 1) % m]",
                "X[i * m + (j > 0 ? j - 1 : 0)]",
                "(j + 1 < m ? X[i * m + j + 1] : 0)",
                "(i > 0 && a[j] > 0 ? X[(i - 1) * m + j] : 1)",
                "wide[3 * (i * m + j) + 2]",
                "wide[2 * (i * m + j)]",
            ]),
            _ => "X[i * m + j]",
        };
        let (ty, bits) = if form.starts_with("wide") { self.types[0] } else { (ty, bits) };
        // Arithmetic on an unsigned number would wrap to values whose bits are not counted.
        (format!("{}{}", if ty == "unsigned" { "(int)" } else { "" }, form.replace('X', name)), bits)
    }

    fn integer(&mut self, depth: u32) -> Value {
        match self.value(depth) {
            (real, 0) => (format!("(fabs({real}) < 1000 ? (int){real} : 7)"), 10),
            integer => integer,
        }
    }

    fn value(&mut self, depth: u32) -> Value {
        let Some(inner) = depth.checked_sub(1) else {
            return match self.random.random_range(0..8) {
                0 => (self.pick(&["3", "200", "-77", "j", "(i - j)", "size"]).into(), 9),
                _ => self.element(),
            };
        };
        let (test, (x, x_bits)) = (self.test(0), self.value(inner));
        let (y, y_bits) = if x_bits > 0 { self.integer(inner) } else { self.value(inner) };
        let widest = x_bits.max(y_bits);
        let forms: &[(&str, u32)] = match x_bits {
            0 => &[
                ("(X + Y)", 0),
                ("(X * Y)", 0),
                ("(X / (Y + 0.5f))", 0),
                ("(T ? X : Y)", 0),
                ("sqrtf(fabsf(X))", 0),
                ("sqrt(X * X + 1)", 0),
                ("floorf(X)", 0),
                ("ceil(X)", 0),
                ("roundf(X)", 0),
                ("trunc(X)", 0),
                ("rintf(X)", 0),
                ("fminf(X + 0.125f, Y + 0.1f)", 0),
                ("fmax(X + 0.1, Y)", 0),
                ("(X < Y ? X : Y)", 0),
                ("(X < Y ? Y : X)", 0),
                ("(X >= Y ? X : Y)", 0),
                ("(X > 0 ? X : 0)", 0),
                ("((float)X * 0.1)", 0),
                ("expf(X / 64)", 0),
                ("(X > Y)", 1),
            ],
            _ => &[
                ("(X + Y)", widest + 1),
                ("(X - Y)", widest + 1),
                ("(X * Y)", x_bits + y_bits),
                ("(Y != 0 ? X / Y : 0)", widest),
                ("(Y > 0 ? X % Y : X / 3)", widest),
                ("(X >> 3)", widest),
                ("((X & 255) << (Y & 7))", 15),
                ("(X ^ ~Y)", widest + 1),
                ("abs((int)(X - Y))", widest + 1),
                ("(X < 0 ? 0 : X > 255 ? 255 : X)", 8),
                ("(X > 127 ? 127 : X <= -128 ? -128 : X)", 8),
                ("(X < 9 ? 9 : X > 3 ? 3 : X)", 4),
                ("(X > Y ? X : Y)", widest),
                ("(X <= Y ? X : Y)", widest),
                ("(int)((unsigned)X < Y + 0u ? X : Y)", widest),
                ("(short)((unsigned)X > (unsigned)Y ? (unsigned)X : (unsigned)Y)", 16),
                ("(unsigned char)(X + Y)", 8),
                ("(short)((unsigned)X * (unsigned)Y >> 5)", 16),
                ("(T ? X : Y)", widest),
                ("(X * 0.25f)", 0),
            ],
        };
        let &(form, bits) = forms.choose(&mut self.random).unwrap();
        let filled = |letter: char| match letter {
            'X' => x.clone(),
            'Y' => y.clone(),
            'T' => test.clone(),
            _ => letter.to_string(),
        };
        if bits.max(widest + 1) > BIT_LIMIT { (x, x_bits) } else { (form.chars().map(filled).collect(), bits) }
    }

    fn test(&mut self, depth: u32) -> String {
        match (self.random.random_range(0..6), depth.checked_sub(1)) {
            (0, Some(inner)) => format!("({} {} {})", self.test(inner), self.pick(&["&&", "||"]), self.test(inner)),
            (1, Some(inner)) => format!("!{}", self.test(inner)),
            (2, _) => self.pick(&["(j != i)", "(j % 3 == 1)", "(size > 2)"]).into(),
            _ => format!("({} {} {})", self.value(depth.min(1)).0, self.pick(&["<", ">=", "!="]), self.value(0).0),
        }
    }

    /// A value that `R` can take.
    fn result(&mut self) -> String {
        format!("(R){}", if self.types[2].1 > 0 { self.integer(2) } else { self.value(2) }.0)
    }

    fn statement(&mut self, depth: u32) -> String {
        let target = self.pick(&["out[i * m + j]", "out[i * m + j]", "spread[3 * (i * m + j) + 2]"]);
        match (self.random.random_range(0..6), depth.checked_sub(1)) {
            (0, Some(inner)) => format!("if ({}) {{ {} }}", self.test(1), self.statement(inner)),
            (1, Some(inner)) => {
                format!("if ({}) {{ {} }} else {{ {} }}", self.test(1), self.statement(inner), self.statement(inner))
            }
            (2, _) => {
                let (first, test, second) = (self.result(), self.test(0), self.result());
                format!("{{ R own = {first}; if (own > 2 || {test}) own = {second}; {target} = own; }}")
            }
            (3, _) => {
                let (first, second, order) = (self.result(), self.result(), self.pick(&["<", ">", ">="]));
                format!("{{ R own = {first}; if ({second} {order} own) own = {second}; {target} = own; }}")
            }
            _ => format!("{target} = {};", self.result()),
        }
    }
}
