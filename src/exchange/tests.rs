use std::time::{Duration, Instant};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::diagnostic::Kind;
use crate::testing::{region, region_of, tests_everything};
use crate::transform::Region;
use crate::transform::steps::Reschedule;
use crate::{recipe, space};

const FORMATS: [Format; 3] = [Format::OpenScop, Format::Jscop, Format::Isl];
const TILED: &str = "distribute([0, 1], 1); tile(1, 3, 4, 1); split(1, 2, \"L2 <= 2\")";

/// The instances of a region whose parameters are all 7, in the order of a schedule.
fn order(scop: &Scop, schedule: &Schedule) -> Vec<(usize, Vec<i64>)> {
    use crate::math::{Polyhedron, Var};
    let mut instances = Vec::new();
    for piece in &schedule.pieces {
        let statement = &scop[piece.statement];
        for number in 0..12i64.pow(statement.depth() as u32) {
            let point: Vec<_> = (0..statement.depth()).map(|depth| number / 12i64.pow(depth as u32) % 12 - 2).collect();
            let at = |var| if let Var::Counter(depth) = var { point[depth] } else { 7 };
            let holds = |part: &Polyhedron| part.as_condition().value(&at) != 0;
            if holds(&piece.filter) && statement.domain.iter().any(holds) {
                let time: Vec<_> = notation::rows(schedule, piece).iter().map(|row| row.value(&at)).collect();
                instances.push((time, piece.statement.0, point));
            }
        }
    }
    instances.sort();
    instances.into_iter().map(|(_, statement, point)| (statement, point)).collect()
}

fn imported(region: &Region, text: &str) -> Result<Schedule> {
    let step = Reschedule::new(region.scop(), import(region.scop(), "file", text)?);
    let plan = region.unchanged().then(&[step.into()])?;
    plan.check()?;
    Ok(plan.schedule)
}

#[test]
fn each_format_gives_back_the_order_that_was_written() {
    let strided = "for (int min = n; min > 0; min -= 2) { x[min] = 1; for (int j = min; j < n; j++) if (j % 3) A[min][j] = x[min]; } y[0] = 2;";
    let cases = [
        (region_of("bench_kernels/matmult.c"), TILED),
        (region_of("bench_kernels/lu.c"), ""),
        (region(strided), "reverse([1], 2)"),
    ];
    for (region, steps) in cases {
        let schedule = recipe::plan(&region, steps).unwrap().schedule;
        let expected = order(region.scop(), &schedule);
        for format in FORMATS {
            let text = export(region.scop(), &schedule, format).unwrap();
            let read = imported(&region, &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert!(expected.len() > 10 && order(region.scop(), &read) == expected, "{text}");
        }
        let document = format!("---\n{}", export(region.scop(), &schedule, Format::Isl).unwrap());
        assert_eq!(order(region.scop(), &imported(&region, &document).unwrap()), expected);
    }
}

/// As Polly would number `for (i = n - 1; i >= 1; i -= 2) for (j = i; j < n; j++)`.
const POLLY: &str = r#"{"context": "[p_0] -> { : p_0 >= 0 }", "statements": [{"name": "Stmt_body", "accesses": [],
    "domain": "[p_0] -> { Stmt_body[i0, i1] : i0 >= 0 and 2i0 <= p_0 - 2 and 0 <= i1 <= 2i0 }",
    "schedule": "[p_0] -> { Stmt_body[i0, i1] -> [i1, i0] }"}]}"#;

#[test]
fn pollys_counters_begin_at_zero() {
    let region = region("for (int i = n - 1; i >= 1; i -= 2) for (int j = i; j < n; j++) A[i][j] = 1;");
    let scop = region.scop();
    let by = |steps: &str| recipe::plan(&region, steps).unwrap().schedule;
    assert_eq!(order(scop, &imported(&region, POLLY).unwrap()), order(scop, &by("schedule(\"S0: (j - i, -i)\")")));
    let wanted = by("schedule(\"S0: (j, i)\")");
    let filled = export_into(scop, &wanted, "file", POLLY).unwrap();
    assert!(filled.contains("Stmt_body[i0, i1] -> [") && filled.contains("\"accesses\""), "{filled}");
    assert_eq!(order(scop, &imported(&region, &filled).unwrap()), order(scop, &wanted));
}

#[test]
fn a_file_that_does_not_fit_is_refused_with_its_cause() {
    let region = region("for (int i = 1; i < n; i++) x[i] = x[i - 1];");
    let tree = |domain: &str, row: &str| {
        format!("{{ domain: \"[n, k] -> {{ {domain} }}\", child: {{ schedule: \"[n, k] -> [{{ {row} }}]\" }} }}")
    };
    let jscop = |map: &str| {
        format!(
            r#"{{"statements": [{{"domain": "[n] -> {{ S[i] : 0 < i < n }}", "schedule": "[n] -> {{ {map} }}"}}]}}"#
        )
    };
    let own = export(region.scop(), &Schedule::original(region.scop()), Format::OpenScop).unwrap();
    for (text, words) in [
        (tree("S0[i] : 0 < i < n", "S0[i] -> [(-i)]"), "dependence"),
        (tree("S0[i] : 0 < i < n", "S0[i] -> [(i + k)]"), "no parameter `k`"),
        (tree("S0[i] : 0 < i < n - 1", "S0[i] -> [(i)]"), "domain of S0"),
        (tree("S0[i] : 0 < i < n; S1[]", "S0[i] -> [(i)]; S1[] -> [(0)]"), "2 statements"),
        (tree("S0[]", "S0[] -> [(0)]"), "0 counters"),
        (tree("S0[i] : 0 < i < n", "S0[i] -> [(99999999999999999999999 * i)]"), "cannot use file"),
        ("(".repeat(1000), "nest more than"),
        ("domain: -1".into(), "line 1 has a number"),
        (jscop("S[i] -> [o] : i <= o <= i + 1"), "more than one time"),
        (jscop("T[i] -> [i]"), "another name"),
        ("{\"statements\": 3}".into(), "not JSCoP"),
        (own[..own.find("SCATTERING").unwrap()].to_owned(), "ends before"),
        (own.replacen("DOMAIN\n2 4", "DOMAIN\n2 5", 1), "sizes that agree"),
    ] {
        let error = imported(&region, &text).unwrap_err();
        assert!(error.kind == Kind::Refused && error.message.contains(words), "{error}\n{text}");
    }
}

/// The text after a few random edits.
fn mangled(text: &str, random: &mut impl Rng) -> String {
    const WORDS: [&str; 16] =
        ["0", "-1", "7", "1048576", "9223372036854775807", "-", "[", "]", "(", ")", ";", ",", "\n", "n", "floor(", "é"];
    let mut pieces: Vec<_> = text.split_inclusive(|letter: char| !letter.is_alphanumeric()).collect();
    for _ in 0..random.random_range(1..4) {
        let [at, other] = [(); 2].map(|()| random.random_range(0..pieces.len()));
        match random.random_range(0..4) {
            0 => pieces[at] = "",
            1 => pieces[at] = pieces[other],
            2 => pieces.swap(at, other),
            _ => pieces.insert(at, WORDS.choose(random).unwrap()),
        }
    }
    pieces.concat()
}

/// `POLYSEEK_FUZZ_SECONDS` gives each reader that long.
#[test]
fn no_reader_fails_on_a_mangled_file_except_by_refusing_it() {
    let region = region_of("bench_kernels/matmult.c");
    let scop = region.scop();
    let schedule = recipe::plan(&region, TILED).unwrap().schedule;
    let space = space::Space::build(scop, region.dependences(), &Default::default()).unwrap();
    type Reader<'a> = &'a dyn Fn(&str) -> Result<()>;
    let foreign: Reader = &|text| imported(&region, text).map(drop);
    let mut readers = Vec::from(FORMATS.map(|format| (export(scop, &schedule, format).unwrap(), foreign)));
    let own: [(String, Reader); 4] = [
        (readers[1].0.clone(), &|text| export_into(scop, &schedule, "file", text).map(drop)),
        (format!("T = param(4, 2, 8)\n{TILED}\nif T > 2: unroll(0, 1, T // 2)\n"), &|text| {
            recipe::plan(&region, text)?.check().map(drop)
        }),
        ("S0: (0, i, j); S1 if k < j: (1, floor(k/4), i, k); S1 if k >= j: (2, i + n, -j)".into(), &|text| {
            recipe::parse_schedule(scop, "file", text).map(drop)
        }),
        (space::export(&[space]), &|text| space::import("file", text).map(drop)),
    ];
    readers.extend(own);
    let seconds =
        std::env::var("POLYSEEK_FUZZ_SECONDS").ok().map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    for (text, read) in readers {
        read(&text).unwrap();
        let (random, start) = (&mut ChaCha8Rng::seed_from_u64(1), Instant::now());
        let goes_on = |&count: &usize| {
            seconds.map_or(count < if tests_everything() { 300 } else { 40 }, |limit| start.elapsed() < limit)
        };
        let (mut tried, mut refused) = (0, 0);
        for _ in (0..).take_while(goes_on) {
            let text = mangled(&text, random);
            let error = read(&text).err();
            assert!(error.as_ref().is_none_or(|error| error.kind != Kind::Failed), "{}\n{text}", error.unwrap());
            (tried, refused) = (tried + 1, refused + usize::from(error.is_some()));
        }
        println!("{tried} files, {refused} refused");
        assert!(refused > 0);
    }
}
