//! Random kernels in all the forms that the front end accepts.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Everything but the kernels. Subscripts stay within -`MARGIN`..`MARGIN` for sizes up to 9.
pub const PRELUDE: &str = r#"
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#define least(a, b) ((a) < (b) ? (a) : (b))
#define most(a, b) ((a) > (b) ? (a) : (b))
#define LAG 1
enum { MARGIN = 40, SIDE = 2 * MARGIN };
typedef short narrow;
struct cell { double x, y; };
struct sizes { int count; double *data; };
static inline int at(int row, int column, int stride) { return row * stride + column; }
static double twice(double x) { double y = x + x; return y; }
static struct memory {
    double A[SIDE][SIDE], R[SIDE][SIDE], flat[SIDE * SIDE], v[SIDE], w[SIDE], rows[SIDE][SIDE], out[4];
    float f[SIDE];
    unsigned u[SIDE][SIDE];
    struct cell cells[SIDE];
    long counters[3];
} memory;
static double G[SIDE][SIDE];
static int order[SIDE];
"#;

pub const SIGNATURE: &str = "(int n, size_t m, int ld, struct sizes *sizes, double A[SIDE][SIDE + 0 * n], double (*R)[SIDE], \
    double *flat, double *v, double **T, float *f, unsigned (*u)[SIDE], struct cell *cells, double *out, long *counters)";

/// Calls a kernel at sizes 0, 1, a prime, and 4 and 8 plus and minus 1; once with overlapping arrays,
/// and once with overlapping rows.
pub const DRIVER: &str = r#"
static struct memory start;
static double start_G[SIDE][SIDE];
static void prepare(void) {
    unsigned state = 1;
#define NEXT (state = state * 1664525u + 1013904223u, state >> 22)
    for (int i = 0; i < SIDE; i++) {
        order[i] = NEXT % 9;
        start.v[i] = NEXT / 512.0, start.w[i] = NEXT / 512.0, start.f[i] = NEXT / 512.0f;
        start.cells[i].x = NEXT / 512.0, start.cells[i].y = NEXT / 512.0;
        for (int j = 0; j < SIDE; j++)
            start.A[i][j] = NEXT / 512.0, start.R[i][j] = NEXT / 512.0, start.flat[i * SIDE + j] = NEXT / 512.0,
            start.rows[i][j] = NEXT / 512.0, start.u[i][j] = NEXT, start_G[i][j] = NEXT / 512.0;
    }
}
typedef void kernel SIGNATURE;
static void call(kernel *function, int n, int m, int trouble) {
    double *T[SIDE];
    memcpy(&memory, &start, sizeof memory), memcpy(G, start_G, sizeof G);
    for (int i = 0; i < SIDE; i++) T[i] = memory.rows[trouble == 1 ? i / 2 : i * 7 % SIDE];
    struct sizes sizes = {m, trouble == 1 ? memory.v + 1 : memory.w};
    int ld = trouble == 2 ? 3 : SIDE;
    function(n, m, ld, &sizes, (void *)memory.A, trouble == 1 ? memory.A : memory.R, memory.flat, memory.v, T, memory.f,
             memory.u, memory.cells, memory.out, memory.counters);
}
static int same(const void *a, const void *b, size_t bytes) {
    if (!memcmp(a, b, bytes)) return 1;
    for (size_t at = 0; at < bytes / 8; at++) {
        const double *x = (const double *)a + at, *y = (const double *)b + at;
        if (memcmp(x, y, 8) && !(*x != *x && *y != *y)) return 0;
    }
    return 1;
}
int main(void) {
    static const int calls[][3] = {{0, 0, 0}, {1, 1, 0}, {0, 5, 0}, {5, 0, 0}, {3, 5, 0}, {7, 7, 0}, {9, 3, 0}, {5, 9, 0}, {9, 9, 0}, {7, 7, 1}, {7, 7, 2}};
    static struct memory expected;
    static double expected_G[SIDE][SIDE];
    prepare();
    for (size_t one = 0; one < sizeof calls / sizeof calls[0]; one++) {
        call(kernels[0], calls[one][0], calls[one][1], calls[one][2]);
        memcpy(&expected, &memory, sizeof memory), memcpy(expected_G, G, sizeof G);
        for (size_t variant = 1; variant < sizeof kernels / sizeof kernels[0]; variant++) {
            call(kernels[variant], calls[one][0], calls[one][1], calls[one][2]);
            if (!same(&expected, &memory, sizeof memory) || !same(expected_G, G, sizeof G))
                return printf("\nvariant %zu differs in call %zu\n", variant, one), 1;
        }
    }
}
"#;

struct Writer {
    random: ChaCha8Rng,
    counters: Vec<String>,
    /// The scalars that hold a value here.
    scalars: Vec<String>,
    /// The arrays that this kernel uses, so that statements meet.
    arrays: Vec<usize>,
    /// How often an unusual form is chosen.
    oddness: f64,
    /// Whether all bounds are numbers, so that the region may have no parameter.
    fixed: bool,
    statements: usize,
    names: usize,
}

/// A function named `kernel`, with one region.
pub fn kernel(seed: u64) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let arrays = (0..random.random_range(2..=4)).map(|_| random.random_range(0..11)).collect();
    let oddness = *[0.0, 0.1, 0.3].choose(&mut random).unwrap();
    let mut writer = Writer {
        random,
        counters: Vec::new(),
        scalars: vec!["s".into()],
        arrays,
        oddness,
        fixed: seed % 7 == 3,
        statements: 0,
        names: 0,
    };
    let mut region = writer.for_loop();
    if writer.statements < 3 && writer.random.random() {
        region += &writer.for_loop();
    }
    let after =
        if writer.random.random() { "out[0] = s; counters[0] = i; counters[1] = j; counters[2] = k;" } else { "" };
    format!(
        "void kernel{SIGNATURE} {{\nint i = -3, j = -4; long k = -5; double s = 1.5;\n#pragma scop\n{region}#pragma endscop\n{after}\n}}\n"
    )
}

impl Writer {
    fn odd(&mut self) -> bool {
        self.random.random_bool(self.oddness)
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices.choose(&mut self.random).unwrap().to_string()
    }

    fn counter(&mut self) -> String {
        let name = self.counters.choose(&mut self.random).cloned().unwrap_or("2".into());
        if name.starts_with('z') { format!("(int){name}") } else { name }
    }

    fn size(&mut self) -> String {
        if self.fixed {
            self.pick(&["5", "8"])
        } else if self.odd() {
            self.pick(&["sizes->count", "n - LAG", "n / 2", "n * (int)m / 9", "4"])
        } else {
            self.pick(&["n", "n", "(int)m"])
        }
    }

    fn for_loop(&mut self) -> String {
        let (size, outer, depth) = (self.size(), self.counter(), self.counters.len());
        self.names += 1;
        let (name, declaration) = match self.random.random_range(0..if self.oddness > 0.0 { 7 } else { 4 }) {
            0 | 1 => (["i", "j", "k"][depth].to_owned(), ""),
            2 | 3 => (["i", "j", "k"][depth].to_owned(), "int "),
            4 => (format!("c{}", self.names), "narrow "),
            5 => (format!("t{}", self.names), "long "),
            _ => (format!("z{}", self.names), *["size_t ", "unsigned "].choose(&mut self.random).unwrap()),
        };
        let header = match (name.starts_with('z'), self.odd()) {
            (true, _) => {
                self.pick(&["X = 0; X < m; X++", "X = 1; X + 1 < m; ++X", "X = m; X-- > 0;", "X = 0; X != m; X += 1"])
            }
            (_, false) => self.pick(&[
                "X = 0; X < N; X++",
                "X = 0; X < N; X++",
                "X = 1; X < N - 1; X++",
                "X = 0; X < O; X++",
                "X = O + 1; X < N; X++",
                "X = N - 1; X >= 0; X--",
            ]),
            (_, true) => self.pick(&[
                "X = -2; X <= N; X += 2",
                "X = N; X > O; X -= 3",
                "X = most(0, O - 2); X < least(N, O + 3); X = X + 1",
                "X = 0; X < N && X <= O; X = 1 + X",
                "X = O / 2; N > X; X++",
                "X = 0; X < (n > 4 ? N : 3); X++",
                "X = 0; !(X >= N) || X < 2; X++",
            ]),
        };
        let header = header.replace('X', &name).replace('N', &format!("({size})")).replace('O', &outer);
        let label = if self.odd() { format!("label{}: ", self.names) } else { String::new() };
        self.counters.push(name);
        let body = self.block();
        self.counters.pop();
        format!("{label}for ({declaration}{header}) {{\n{body}}}\n")
    }

    fn block(&mut self) -> String {
        let (scalars, mut text) = (self.scalars.len(), String::new());
        for at in 0..self.random.random_range(1..=3) {
            if at > 0 && self.statements >= 4 {
                break;
            }
            text += &match self.random.random_range(0..10) {
                0..=4 if self.counters.len() < 3 && self.statements < 4 => self.for_loop(),
                5 => self.temporary(),
                _ if self.odd() => self.branch(),
                _ => self.assignment(),
            };
        }
        self.scalars.truncate(scalars);
        text
    }

    /// A scalar that is set and then used, perhaps across a loop.
    fn temporary(&mut self) -> String {
        self.names += 1;
        let local = self.random.random();
        let (name, value) = (if local { format!("x{}", self.names) } else { "s".into() }, self.element());
        let mut text = format!("{}{name} = {value};\n", if local { "double " } else { "" });
        if self.counters.len() < 3 && self.random.random() {
            self.counters.push("r".into());
            text += &format!("for (int r = 0; r < n; r++) {name} += {} * {};\n", self.element(), self.element());
            self.counters.pop();
        }
        self.scalars.push(name.clone());
        self.statements += 2;
        text + &format!("{} = {name} * 0.25;\n", self.target())
    }

    fn branch(&mut self) -> String {
        let (a, b, element) = (self.counter(), self.counter(), self.element());
        let test = self.pick(&[
            "P < Q",
            "P != Q",
            "(P + Q) % 2 == 0",
            "P > 1 && !(Q > 4)",
            "P == 2 || Q < n / 2",
            "E > 1",
            "P > 0 && E < 1",
            "n > 4",
            "P % 3",
        ]);
        let test = test.replace('P', &a).replace('Q', &b).replace('E', &element);
        match self.random.random_range(0..5) {
            0 => format!("if ({test}) continue;\n{}", self.assignment()),
            1 => format!("if ({test}) {{\n{}}} else {{\n{}}}\n", self.assignment(), self.assignment()),
            2 if self.counters.len() < 3 => format!("if ({test}) {{\n{}}}\n", self.for_loop()),
            _ => format!("if ({test}) {{\n{}}};\n", self.assignment()),
        }
    }

    fn assignment(&mut self) -> String {
        self.statements += 1;
        self.names += 1;
        let (target, value, name) = (self.target(), self.value(), self.names);
        if self.fixed && self.random.random() {
            let (own, other) = (
                format!("u[{}][{}]", self.subscript(), self.subscript()),
                format!("u[{}][{}] + 1", self.subscript(), self.subscript()),
            );
            return format!("{own} = {}({own}, {other});\n", self.pick(&["least", "most", "most"]));
        }
        let forms = if self.odd() { 8 } else { 3 };
        match self.random.random_range(0..forms) {
            0 => format!("{target} = {value};\n"),
            1 => format!("{target} += {value};\n"),
            2 => format!("{target} = {target} * 0.5 - {value};\n"),
            3 => format!("{target} = s = {value};\n"),
            4 => format!(
                "{{ int base{name} = {} * ld; flat[base{name} + {}] -= {value}; }}\n",
                self.subscript(),
                self.subscript()
            ),
            5 => format!(
                "{{ double *row{name} = R[{}]; row{name}[{}] = {value}; }}\n",
                self.subscript(),
                self.subscript()
            ),
            6 => format!("*v += {value};\n"),
            _ => format!(
                "u[{}][{}] += u[{}][{}] * 3u + {};\n",
                self.subscript(),
                self.subscript(),
                self.subscript(),
                self.subscript(),
                self.counter()
            ),
        }
    }

    fn value(&mut self) -> String {
        let (a, b, counter) = (self.element(), self.element(), self.counter());
        let scalar = self.scalars.choose(&mut self.random).unwrap().clone();
        let form = if self.odd() {
            self.pick(&["sqrt(fabs(P))", "twice(P) - C", "(P < Q ? P : Q)", "(C > 1 ? P : -Q)", "(float)P / 3"])
        } else {
            self.pick(&["P * Q / 4", "(P + Q) / 2", "P / 2 + S / 8", "P"])
        };
        form.chars()
            .map(|letter| {
                [('P', &a), ('Q', &b), ('C', &counter), ('S', &scalar)]
                    .iter()
                    .find(|pair| pair.0 == letter)
                    .map_or(letter.to_string(), |pair| pair.1.clone())
            })
            .collect()
    }

    fn subscript(&mut self) -> String {
        let (a, b) = (self.counter(), self.counter());
        let form = if self.odd() {
            self.pick(&["P + Q", "n - P", "P / 2", "P % 3", "2 * P", "order[P + 20]", "P - LAG", "0", "least(P, Q)"])
        } else {
            self.pick(&["P", "P", "P", "P + 1", "P - 1"])
        };
        format!("({} + 30)", form.replace('P', &a).replace('Q', &b))
    }

    fn target(&mut self) -> String {
        let (row, column) = (self.subscript(), self.subscript());
        match self.arrays.choose(&mut self.random).unwrap() {
            0 => format!("A[{row}][{column}]"),
            1 | 2 => format!("R[{row}][{column}]"),
            3 => format!("G[{row}][{column}]"),
            4 => format!("flat[{row} * ld + {column}]"),
            5 => format!("flat[at({row}, {column}, ld)]"),
            6 => format!("v[{row}]"),
            7 => format!("T[{row}][{column}]"),
            8 => format!("f[{row}]"),
            9 => format!("cells[{row}].{}", self.pick(&["x", "y"])),
            _ => format!("sizes->data[{row}]"),
        }
    }

    fn element(&mut self) -> String {
        self.target()
    }
}
