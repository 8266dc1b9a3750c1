//! OpenScop 1.0, the format of Clan, Pluto and CLooG. Each set and map is a union of matrices, whose columns are: whether
//! the row is an inequality, the outputs, the inputs, the local variables, the parameters and the constant.

use super::notation::{self, Tuple, union};
use crate::backend::show_statement;
use crate::diagnostic::{Error, Result};
use crate::math::isl::Relation;
use crate::math::{Atom, Dense, Polyhedron, QuasiAffine, Var};
use crate::model::{Scop, StatementId};
use crate::transform::Schedule;

pub const OPENING: &str = "<OpenScop>";
/// The most columns of a matrix.
const COLUMN_LIMIT: usize = 1024;

/// `outputs` and `inputs` are the variables of those columns.
fn relation(scop: &Scop, kind: &str, parts: &[Polyhedron], [outputs, inputs]: [&[Var]; 2]) -> Result<String> {
    let parameters = scop.parameters.len();
    let (dimensions, named) = (outputs.len() + inputs.len(), outputs.len() + inputs.len() + parameters);
    let leading: Vec<_> =
        outputs.iter().chain(inputs).copied().chain((0..parameters).map(Var::Parameter)).map(Atom::Var).collect();
    let mut text = format!("{kind}\n");
    text.extend((parts.len() > 1).then(|| format!("{}\n", parts.len())));
    let nothing = [Polyhedron::default().with_inequality((-1).into())];
    for part in if parts.is_empty() { &nothing } else { parts } {
        let dense = Dense::new(part, &leading)?;
        let all = dense.columns.len();
        let order: Vec<_> = (0..dimensions).chain(named..all).chain(dimensions..named).chain([all]).collect();
        let rows = dense.equalities.nrows() + dense.inequalities.nrows();
        text += &format!("{rows} {} {} {} {} {parameters}\n", all + 2, outputs.len(), inputs.len(), all - named);
        for (is_inequality, matrix) in [&dense.equalities, &dense.inequalities].into_iter().enumerate() {
            for row in matrix.rows() {
                text += &format!(
                    "{is_inequality:4}{}\n",
                    order.iter().map(|&column| format!(" {:4}", row[column])).collect::<String>()
                );
            }
        }
    }
    Ok(text + "\n")
}

/// The pairs of `domain` and the outputs that have these values. One that is missing may be any.
fn graph(domain: &Polyhedron, values: impl Iterator<Item = Option<QuasiAffine>>) -> Polyhedron {
    let equalities = values.enumerate().filter_map(|(at, value)| Some(value? - Var::Time(at)));
    equalities.fold(Polyhedron::default(), Polyhedron::with_equality).intersect(domain)
}

fn statement(scop: &Scop, schedule: &Schedule, id: StatementId) -> Result<String> {
    let own = &scop[id];
    let counters: Vec<_> = (0..own.depth()).map(Var::Counter).collect();
    let map = |kind, parts: &[Polyhedron], count: usize| {
        relation(scop, kind, parts, [&(0..count).map(Var::Time).collect::<Vec<_>>(), &counters])
    };
    let pieces = schedule.pieces.iter().filter(|piece| piece.statement == id);
    let times: Vec<_> =
        pieces.map(|piece| graph(&piece.filter, notation::rows(schedule, piece).into_iter().map(Some))).collect();
    let dimensions = schedule.pieces.first().map_or(0, |piece| notation::rows(schedule, piece).len());
    let mut relations =
        vec![relation(scop, "DOMAIN", &own.domain, [&counters, &[]])?, map("SCATTERING", &times, dimensions)?];
    for access in &own.accesses {
        let number = QuasiAffine::from(access.array.0 as i64 + 1);
        let cases = access.cases.iter().map(|case| {
            let domain = if access.cases.len() == 1 { &Polyhedron::default() } else { &case.domain };
            graph(domain, [Some(number.clone())].into_iter().chain(case.subscripts.clone()))
        });
        let cases: Vec<_> = cases.collect();
        let kinds = [("READ", access.reads), (if access.certain { "WRITE" } else { "MAY_WRITE" }, access.writes)];
        for (kind, _) in kinds.into_iter().filter(|kind| kind.1) {
            relations.push(map(kind, &cases, 1 + scop[access.array].dimensions())?);
        }
    }
    let names = Tuple::of(scop, id).counters;
    let names: String = [names.len().to_string(), names.join(" ")]
        .iter()
        .filter(|line| !line.is_empty())
        .map(|line| format!("{line}\n"))
        .collect();
    let body = show_statement(scop, own).replace('\n', " ");
    Ok(format!(
        "# {id}: its relations\n{}\n\n{}# its extensions\n1\n<body>\n{names}{body}\n</body>\n\n",
        relations.len(),
        relations.concat()
    ))
}

pub fn write(scop: &Scop, schedule: &Schedule) -> Result<String> {
    let context = relation(scop, "CONTEXT", &[Polyhedron::default()], [&[], &[]])?;
    let names = match &notation::parameters(scop)[..] {
        [] => "0".to_owned(),
        names => format!("1\n<strings>\n{}\n</strings>", names.join(" ")),
    };
    let statements = scop.ids().map(|id| statement(scop, schedule, id)).collect::<Result<String>>()?;
    let arrays: String =
        (1..).zip(&scop.arrays).map(|(number, array)| format!("{number} {}\n", array.label())).collect();
    Ok(format!(
        "{OPENING}\n\n# language\nC\n\n{context}# whether the parameters are named\n{names}\n\n# statements\n{}\n\n{statements}\
         <arrays>\n{}\n{arrays}</arrays>\n\n</OpenScop>\n",
        scop.statements.len(),
        scop.arrays.len()
    ))
}

/// The lines that have more than a comment, each with its number.
struct Lines<'a> {
    left: std::iter::Peekable<std::vec::IntoIter<(usize, &'a str)>>,
    number: usize,
}

/// A relation in isl's notation. Its outputs are `o_0` and so on, and its inputs `i_0` and so on.
struct Matrices {
    kind: String,
    outputs: usize,
    inputs: usize,
    parameters: usize,
    constraints: String,
}

fn numbered(letter: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |at| format!("{letter}{at}"))
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Lines<'a> {
        let lines =
            (1..).zip(text.lines()).map(|(number, line)| (number, line.split('#').next().unwrap_or(line).trim()));
        let lines = lines.skip_while(|(_, line)| *line != OPENING).skip(1).filter(|(_, line)| !line.is_empty());
        Lines { left: lines.collect::<Vec<_>>().into_iter().peekable(), number: 1 }
    }

    fn expected(&self, what: &str) -> Error {
        Error::refused(format!("expected {what} on line {}", self.number))
    }

    fn next(&mut self, what: &str) -> Result<&'a str> {
        let (number, line) = self.left.next().ok_or_else(|| Error::refused(format!("it ends before {what}")))?;
        self.number = number;
        Ok(line)
    }

    fn numbers<T: std::str::FromStr>(&mut self, what: &str) -> Result<Vec<T>> {
        self.next(what)?.split_whitespace().map(|word| word.parse().map_err(|_| self.expected(what))).collect()
    }

    fn count(&mut self, what: &str) -> Result<usize> {
        if let [count] = self.numbers(what)?[..] { Ok(count) } else { Err(self.expected(what)) }
    }

    /// The lines between a tag and its end.
    fn extension(&mut self) -> Result<Vec<&'a str>> {
        let tag = self.next("an extension")?.strip_prefix('<').ok_or_else(|| self.expected("an extension"))?;
        let end = format!("</{tag}");
        std::iter::repeat_with(|| self.next("an extension's end"))
            .take_while(|line| *line.as_ref().unwrap_or(&"") != end)
            .collect()
    }

    /// `names` are those of the parameters, as far as there are any.
    fn relation(&mut self, names: &[String]) -> Result<Matrices> {
        const HEADER: &str = "the six sizes of a matrix";
        let kind = self.next("a relation")?.to_owned();
        let is_union = self.left.peek().is_some_and(|(_, line)| !line.contains(char::is_whitespace));
        let (mut parts, mut shape) = (Vec::new(), None);
        for _ in 0..if is_union { self.count("the parts of a union")? } else { 1 } {
            let sizes: Vec<usize> = self.numbers(HEADER)?;
            let [rows, columns, outputs, inputs, locals, parameters] = sizes[..] else {
                return Err(self.expected(HEADER));
            };
            let fits = sizes[1..].iter().all(|&size| size <= COLUMN_LIMIT)
                && columns == 2 + outputs + inputs + locals + parameters;
            if !fits || *shape.get_or_insert([outputs, inputs, parameters]) != [outputs, inputs, parameters] {
                return Err(self.expected(&format!("sizes that agree, and at most {COLUMN_LIMIT} columns,")));
            }
            let given =
                numbered("p_", parameters).enumerate().map(|(at, numbered)| names.get(at).cloned().unwrap_or(numbered));
            let terms: Vec<_> = numbered("o_", outputs)
                .chain(numbered("i_", inputs))
                .chain(numbered("l_", locals))
                .chain(given)
                .collect();
            let mut constraints = vec!["true".to_owned()];
            for _ in 0..rows {
                let row: Vec<i64> = self.numbers("a row of integers")?;
                let [sense @ (0 | 1), factors @ .., constant] = &row[..] else {
                    return Err(self.expected("a row that begins with 0 or 1"));
                };
                if row.len() != columns {
                    return Err(self.expected(&format!("{columns} integers")));
                }
                let sum: String = factors
                    .iter()
                    .zip(&terms)
                    .filter(|term| *term.0 != 0)
                    .map(|(factor, name)| format!(" {factor:+}*{name}"))
                    .collect();
                constraints.push(format!("{constant}{sum} {} 0", if *sense == 0 { "=" } else { ">=" }));
            }
            let quantifier = if locals > 0 {
                format!("exists {}: ", numbered("l_", locals).collect::<Vec<_>>().join(", "))
            } else {
                String::new()
            };
            parts.push(format!("({quantifier}{})", constraints.join(" and ")));
        }
        let [outputs, inputs, parameters] = shape.ok_or_else(|| self.expected("a union with some parts"))?;
        Ok(Matrices { kind, outputs, inputs, parameters, constraints: parts.join(" or ") })
    }

    fn statement(&mut self, names: &[String]) -> Result<Relation> {
        let relations =
            (0..self.count("the number of relations")?).map(|_| self.relation(names)).collect::<Result<Vec<_>>>()?;
        (0..self.count("the number of extensions")?).try_for_each(|_| self.extension().map(drop))?;
        let find = |kind: &str| relations.iter().find(|relation| relation.kind.eq_ignore_ascii_case(kind));
        let (domain, scattering) = find("DOMAIN")
            .zip(find("SCATTERING"))
            .ok_or_else(|| self.expected("a DOMAIN and a SCATTERING before the end"))?;
        let list = |letter, count| numbered(letter, count).collect::<Vec<_>>().join(", ");
        let parameters: Vec<_> = names
            .iter()
            .cloned()
            .chain(numbered("p_", domain.parameters.max(scattering.parameters)).skip(names.len()))
            .collect();
        let map = format!(
            "S[{}] -> [{}] : {}",
            list("i_", scattering.inputs),
            list("o_", scattering.outputs),
            scattering.constraints
        );
        Relation::read(
            &union(&parameters, [format!("S[{}] : {}", list("o_", domain.outputs), domain.constraints)]),
            &union(&parameters, [map]),
        )
    }
}

/// The statements of the first SCoP in the file.
pub fn read(text: &str) -> Result<Vec<Relation>> {
    let mut lines = Lines::of(text);
    lines.next("the language")?;
    lines.relation(&[])?;
    let listed = if lines.count("whether the parameters are named")? == 0 { Vec::new() } else { lines.extension()? };
    let names: Vec<_> =
        listed.iter().flat_map(|line| line.split_whitespace()).map(|name| notation::spelled(name.to_owned())).collect();
    (0..lines.count("the number of statements")?).map(|_| lines.statement(&names)).collect()
}
