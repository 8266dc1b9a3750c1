//! Random OpenMP kernels that have no race. They compute in unsigned integers, so any order of a reduction is exact.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::common::{self, Scratch, TRACE, quick_or_long, untraced};

const PRELUDE: &str = r#"
enum { SIDE = 16 };
static struct { unsigned total, peak, last, note, own[8], tally[4]; } out;
static unsigned A[SIDE][SIDE], B[SIDE][SIDE], C[SIDE][SIDE], line[SIDE], total, peak, last, note, tally[4];
int omp_get_thread_num(void);
static unsigned greater(unsigned a, unsigned b) { if (a > b) return a; return b; }
struct pair { unsigned a, b; };
static int shift;
"#;

const DRIVER: &str = r#"
#include <stdio.h>
#include <string.h>
static unsigned long digest(int kernel, int n, int m, int threads, int aliases) {
    unsigned state = 1;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) A[i][j] = state *= 69069, B[i][j] = state >> 9, C[i][j] = line[j] = ++state >> 17;
    memset(&out, 0, sizeof out), memset(tally, 0, sizeof tally);
    total = 5, peak = 9, last = note = 3, shift = 0;
    extern void omp_set_num_threads(int);
    omp_set_num_threads(threads);
#pragma omp parallel if(IN_TEAM)
    out.own[omp_get_thread_num()] = kernels[kernel](n, m, aliases ? C + 1 : C, C);
    out.total = total, out.peak = peak, out.last = last, out.note = note, memcpy(out.tally, tally, sizeof tally);
    const struct { const void *start; size_t bytes; } parts[] = {
        {A, sizeof A}, {B, sizeof B}, {C, sizeof C}, {line, sizeof line}, {&out, sizeof out}};
    unsigned long hash = 0;
    for (int part = 0; part < 5; part++)
        for (size_t at = 0; at < parts[part].bytes; at++) hash = hash * 1000003 + ((const char *)parts[part].start)[at];
    return hash;
}
int main(void) {
    static const int calls[][4] = {{1, 0, 2, 0}, {2, 1, 3, 0}, {9, 3, 1, 0}, {7, 9, 2, 0}, {11, 5, 3, 0}, {3, 8, 5, 0}, {9, 7, 3, 1}};
    for (size_t one = 0; one < sizeof calls / sizeof calls[0]; one++) {
        const int *call = calls[one];
        const unsigned long expected = digest(0, call[0], call[1], call[2], call[3]);
        for (size_t kernel = 1; kernel < sizeof kernels / sizeof kernels[0]; kernel++)
            if (digest(kernel, call[0], call[1], call[2], call[3]) != expected)
                return printf("\nvariant %zu differs in call %zu\n", kernel, one), 1;
    }
}
"#;

/// `R` is only read, and `P` may lie a row further on in the same array.
const SIGNATURE: &str = "(int n, int m, unsigned (*P)[SIDE], unsigned (*R)[SIDE])";

const HEADERS: [&str; 5] = [
    "i = 1; i <= n; i++",
    "int i = 1; i <= n; i++",
    "i = n; i >= 1; i--",
    "i = 1; i < n + 2; i += 2",
    "i = 1; i < 9; i++",
];

/// The clauses and the body of a shared loop over `i`. It writes row `i` of `$W`, and reads other rows only of `$R`.
const BODIES: [(&str, &str); 14] = [
    ("private(j)", "for (j = 0; j < m; j++) $W[i][j] = $R[i - 1][j] + $R[i + 1][j + 1];"),
    ("private(j)", "for (j = 1; j < m; j++) $W[i][j] += $W[i][j - 1] * $R[j][i];"),
    ("collapse(2)", "for (j = 0; j < m; j++) $W[i][j] += $R[j][i] + i;"),
    ("private(t, j)", "{ t = 1; for (j = 0; j < m; j++) t += $R[i + 1][j] * line[j]; $W[i][0] = t; }"),
    (
        "private(j, row)",
        "{ for (j = 0; j <= m; j++) row[j] = $R[j][i]; for (j = 0; j < m; j++) $W[i][j] = row[j] - row[j + 1]; }",
    ),
    ("private(t)", "for (int k = 0; k < m; k++) { if ($R[i][k] & 4) t = $R[k][i]; else t = 7; $W[i][k] += t; }"),
    ("reduction(+: total)", "for (int k = 0; k < m; k++) { $W[i][k] ^= $R[i - 1][k]; total += $W[i][k]; }"),
    ("reduction(max: peak) reduction(^: total)", "{ if ($R[i][1] > peak) peak = $R[i][1]; total ^= $R[1][i]; }"),
    ("lastprivate(last) firstprivate(note)", "{ last = $R[i - 1][m] + note; $W[i][m] += last; }"),
    ("reduction(max: peak) reduction(+: total)", "{ peak = greater(peak, $R[i][2]); total += greater($R[i][0], i); }"),
    (
        "private(from, pair)",
        "{ from = $R[i]; for (int k = 0; k < m; k++) { pair.a = *from++; pair.b = k; $W[i][k] += pair.a * pair.b; } }",
    ),
    ("", "for (int k = 0; k < m; k++) if ($R[i][k] & 8) {\n$ATOMIC\n}"),
    ("private(t)", "{ if (i == 1) t = 3; else t = $R[i][1]; $W[i][0] = t; if (i == n) $W[i][1] = t + 1; }"),
    ("", "line[i] += $R[i + 1][2];"),
];

/// Time steps between two rows, whose pointers one thread swaps.
const SWAPPED: &str = "#pragma omp single\n{ now = A[1]; next = B[1]; }\nfor (int step = 0; step < m - 3; step++) {\n\
    #pragma omp for\nfor (i = 1; i <= n; i++) next[i] = now[i - 1] + now[i + 1];\n\
    #pragma omp single\n{ unsigned *old = now; now = next; next = old; }\n}\n";

/// Who starts the team.
#[derive(Clone, Copy, PartialEq)]
enum Team {
    EachLoop,
    Region,
    Function,
    Caller,
}

struct Writer {
    random: ChaCha8Rng,
    team: Team,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn directive(&self) -> &'static str {
        if self.team == Team::EachLoop { "#pragma omp parallel for" } else { "#pragma omp for" }
    }

    fn starts_team(&self) -> bool {
        matches!(self.team, Team::EachLoop | Team::Region)
    }

    /// The second iteration of each chunk uses what the first has left.
    fn chunks(&self) -> String {
        format!(
            "{} private(t) schedule(static, 2)\n\
             for (i = 0; i < n; i++) {{ if (i % 2 == 0) t = B[i][1]; A[i][0] += t; line[i / 2] ^= t + i; }}\n",
            self.directive()
        )
    }

    fn arrays(&mut self) -> [&'static str; 2] {
        self.pick(&[["A", "B"], ["B", "A"], ["A", "R"], ["P", "B"]])
    }

    fn shared_loop(&mut self) -> String {
        let (clauses, body) = self.pick(&BODIES);
        let [written, read] = self.arrays();
        let dynamic = if self.starts_team() { "schedule(dynamic, 2)" } else { "schedule(dynamic)" };
        let schedule = self.pick(&["", "", "schedule(guided)", dynamic]);
        let header = self.pick(&HEADERS);
        let atomic = if self.starts_team() {
            self.pick(&["#pragma omp atomic\ntally[$R[k][i] % 4] += i;", "#pragma omp atomic\ntotal = k + total;"])
        } else {
            "$W[i][k]++;"
        };
        let body = body.replace("$ATOMIC", atomic).replace("$W", written).replace("$R", read);
        format!("{} {clauses} {schedule}\nfor ({header}) {body}\n", self.directive())
    }

    /// Two static loops with no barrier between them. A thread reads only the rows that it wrote.
    fn pipeline(&mut self) -> String {
        let header = self.pick(&HEADERS);
        let [first, second] = self.pick(&[["A", "B"], ["P", "A"]]);
        let keeps = if self.team == Team::Caller { format!("own += {first}[i][0] * i;") } else { String::new() };
        format!(
            "#pragma omp for schedule(static) nowait\nfor ({header}) for (int k = 0; k < m; k++) {first}[i][k] += i * k;\n\
             #pragma omp for schedule(static) nowait\nfor ({header}) {{ {keeps} for (int k = 0; k < m; k++) {second}[i][k] += {first}[i][k + 1]; }}\n\
             #pragma omp barrier\n"
        )
    }

    fn phase(&mut self, may_nest: bool) -> String {
        let has_team = self.team != Team::EachLoop;
        match self.random.random_range(0..10) {
            0 if may_nest => format!("for (int pass = 0; pass < m - 4; pass++) {{\n{}}}\n", self.phases(false)),
            1 if may_nest => format!("if (n > m) {{\n{}}} else {{\n{}}}\n", self.phase(false), self.phase(false)),
            2 | 3 if has_team => self.pipeline(),
            4 if has_team => "#pragma omp single\nfor (int k = 0; k < m; k++) line[k + 1] += line[k] + total;\n".into(),
            6 if has_team => {
                "#pragma omp single\nshift = m / 4;\n#pragma omp for\nfor (i = 1; i <= n; i++) A[i][shift] += shift;\n"
                    .into()
            }
            5 if has_team => "#pragma omp master\n{ note += A[1][1]; B[2][0] = note; }\n#pragma omp barrier\n".into(),
            8 if self.team == Team::Region => SWAPPED.into(),
            7 if self.starts_team() => self.chunks(),
            _ => self.shared_loop(),
        }
    }

    fn phases(&mut self, may_nest: bool) -> String {
        (0..self.random.random_range(1..=2)).map(|_| self.phase(may_nest)).collect()
    }
}

/// A function named `kernel` with one region, and whether its caller starts a team.
fn kernel(seed: u64) -> (String, bool) {
    let team = [Team::Caller, Team::Region, Team::Function, Team::EachLoop][seed as usize % 4];
    let mut writer = Writer { random: ChaCha8Rng::seed_from_u64(seed), team };
    let phases = writer.shared_loop() + &writer.phases(true);
    let region = |code: &str| format!("#pragma scop\n{code}#pragma endscop\n");
    let in_team = |code: &str| format!("#pragma omp parallel private(j)\n{{\n{code}}}\n");
    let code = match team {
        Team::EachLoop | Team::Caller => region(&phases),
        Team::Region => region(&in_team(&phases)),
        Team::Function => in_team(&region(&phases)),
    };
    (
        format!(
            "unsigned kernel{SIGNATURE} {{\nint i, j; unsigned t, row[SIDE], own = 0, *from, *now, *next; struct pair pair;\n{code}return own;\n}}\n"
        ),
        team == Team::Caller,
    )
}

/// The branches that the calls took.
fn branches(seed: u64) -> String {
    let (original, is_in_team) = kernel(seed);
    let scratch = Scratch::with(format!("{PRELUDE}{original}"));
    let flags = if seed % 8 < 4 { "--cflags=-fopenmp" } else { "" };
    let mut functions = vec![original.clone()];
    for space in ["affine", "tuning", "steps"] {
        let ran = scratch
            .polyseek(&format!("sample k.c {flags} --space {space} --count 2 --seed {seed} --threads 2 --out {space}"));
        assert_eq!(ran.status, Some(0), "seed {seed}: {}\n{original}", ran.err);
        let texts = common::c_files(scratch.path(space)).into_iter().map(|path| std::fs::read_to_string(path).unwrap());
        functions.extend(texts.map(|text| text[PRELUDE.len()..].to_owned()));
    }
    let renamed = functions.iter().enumerate().map(|(at, text)| text.replacen(" kernel(", &format!(" kernel{at}("), 1));
    let names: String = (0..functions.len()).map(|at| format!("kernel{at}, ")).collect();
    let table = format!("static unsigned (*const kernels[]){SIGNATURE} = {{{names}}};");
    scratch.write("all.c", format!("{PRELUDE}{}{table}{DRIVER}", renamed.collect::<String>()));
    let ran = scratch.execute("all.c", &[TRACE, &format!("-DIN_TEAM={}", u8::from(is_in_team))]);
    let (output, branches) = untraced(&ran.out);
    assert_eq!(ran.status, Some(0), "seed {seed}: {output}{:.600}\n{original}", ran.err);
    branches
}

#[test]
fn variants_of_openmp_kernels_compute_the_same_in_any_team() {
    let seeds = std::env::var("POLYSEEK_PROGRAMS").unwrap_or(quick_or_long("0..2", "0..16").into());
    let (first, end) = seeds.split_once("..").unwrap();
    let taken: String = (first.parse::<u64>().unwrap()..end.parse().unwrap()).into_par_iter().map(branches).collect();
    let fast = taken.matches('1').count();
    assert!(fast * 2 > taken.len() && fast < taken.len(), "{fast} of {}", taken.len());
}
