//! The clauses of the guard as C, each of which can say what it means and what it saw.

use std::collections::BTreeSet;

use super::operators::dialect;
use super::printer::Printer;
use crate::frontend::designate_first;
use crate::lir::{self, Risk, Test};
use crate::math::{Notation, Op, QuasiAffine, Var};
use crate::model::Fact;

/// The length after which a conjunction goes on in a new line.
const LINE_WIDTH: usize = 90;

#[derive(Clone)]
pub struct Clause {
    /// C that is true if the clause holds.
    pub test: String,
    /// What is the matter if it does not.
    pub failure: String,
    /// The integers that show it, each as a label and as C.
    pub values: Vec<(String, String)>,
}

/// The clauses printed so far, when the guard is printed to report the first one that fails.
pub struct Report {
    /// A C array of `long`. It gets the number of values that follow: the clause's position, and what it saw.
    pub array: String,
    pub clauses: Vec<Clause>,
}

fn describe_risk(printer: &Printer, risk: Risk) -> String {
    match risk {
        Risk::Size => "a loop has no iteration, or a fact given as known is false,".into(),
        Risk::Overflow => "a counter, a bound or a subscript may overflow or wrap around".into(),
        Risk::IdlePasses => "most passes of a loop may be idle".into(),
        Risk::RowCrossing(array) => {
            format!("a subscript of `{}` runs from one row into another", printer.scop[array].label())
        }
    }
}

impl Clause {
    /// `None` for a fact that the preprocessor tests, or that another stands for once it is spelled.
    pub fn of_fact(fact: &Fact, prefix: &str) -> Option<Clause> {
        let same = |call: &str, body: &str| format!("{prefix}same(({call}), ({body}))");
        let (test, failure) = match fact {
            Fact::Unset(_) | Fact::Holds(_) | Fact::Inclusion(_) | Fact::KeepsElementType(_) => return None,
            Fact::Expands(call, body) => (same(call, body), format!("the macro `{call}` has another definition")),
            Fact::ExpandsToOneOf(call, bodies) => {
                let choices: Vec<_> = bodies.iter().map(|body| same(call, body)).collect();
                (format!("({})", choices.join(" || ")), format!("the macro `{call}` has another definition"))
            }
            Fact::Literal(name) => {
                (format!("{prefix}literal({name})"), format!("the compiler does not take `{name}` for one constant"))
            }
            Fact::Numeral(name) => (format!("{prefix}numeral({name})"), format!("the macro `{name}` is not a number")),
            Fact::Constant(name, ty) => (
                format!("{prefix}constant({name}, {})", ty.spelling()),
                format!("the macro `{name}` is not one constant of type {}", ty.spelling()),
            ),
            Fact::HasType(text, ty) => {
                return Clause::of_fact(&Fact::SameType(text.clone(), ty.spelling().into()), prefix);
            }
            Fact::SameType(text, ty) => {
                (format!("{prefix}is({text}, {ty})"), format!("the type of `{text}` is not {ty}"))
            }
            Fact::Restrict(name) => {
                (format!("{prefix}restricted({name})"), format!("`{name}` is not declared restrict"))
            }
            Fact::Equals(text, value) => {
                (format!("({text}) == {value}"), format!("the new loops need `{text}` to be {value}"))
            }
        };
        let values = if let Fact::Equals(text, _) = fact { vec![(text.clone(), text.clone())] } else { Vec::new() };
        Some(Clause { test, failure, values })
    }

    pub fn of(printer: &Printer, clause: &lir::Clause) -> Clause {
        let prefix = &printer.names.prefix;
        let mut printed = match clause.test {
            Test::Holds(ref condition, risk) => Clause::of_condition(printer, condition, risk),
            Test::InRow { array, step, ref greatest } => {
                let greatest = printer.names.operand(greatest);
                let length = format!("{prefix}length({})", designate_first(&printer.scop[array], step));
                Clause {
                    test: format!("{greatest} < {length}"),
                    failure: describe_risk(printer, Risk::RowCrossing(array)),
                    values: vec![("its greatest value".into(), greatest), ("the row's length".into(), length)],
                }
            }
            // Only Fortran has such bounds, and its own guard tests them.
            Test::InBounds { .. } => Clause { test: "1".into(), failure: String::new(), values: Vec::new() },
            Test::IsArray { array, step } => {
                let object = designate_first(&printer.scop[array], step);
                let failure = format!("`{object}` is not an array");
                Clause { test: format!("{prefix}array({object})"), failure, values: Vec::new() }
            }
        };
        if let Some(condition) = &clause.only_if {
            printed.test = format!("(!{} || {})", printer.names.operand(condition), printed.test);
        }
        printed
    }

    fn of_condition(printer: &Printer, condition: &QuasiAffine, risk: Risk) -> Clause {
        let names = &printer.names;
        let source_name = |var| match var {
            Var::Parameter(index) => printer.scop.parameters[index].name.clone(),
            _ => names.of(var),
        };
        let in_source_names = Notation { name: &source_name, dialect: dialect("") }.show(condition);
        let mut vars = Vec::new();
        condition.collect_vars(&mut vars);
        Clause {
            test: if condition.operands(Op::Or).len() > 1 { names.operand(condition) } else { names.show(condition) },
            failure: format!("{} unless {in_source_names}", describe_risk(printer, risk)),
            values: BTreeSet::from_iter(vars).into_iter().map(|var| (source_name(var), names.of(var))).collect(),
        }
    }

    /// The failure, with the values that the guard reported.
    pub fn describe(&self, seen: &[i64]) -> String {
        let values: Vec<_> =
            self.values.iter().zip(seen).map(|((label, _), value)| format!("{label} = {value}")).collect();
        if values.is_empty() { self.failure.clone() } else { format!("{} ({})", self.failure, values.join(", ")) }
    }
}

impl Report {
    /// Prints that `clause` has failed where `failed` is true.
    pub fn add(&mut self, printer: &mut Printer, failed: &str, clause: Clause) {
        let head = [(1 + clause.values.len()).to_string(), self.clauses.len().to_string()];
        let values = head.iter().chain(clause.values.iter().map(|(_, value)| value));
        let stores: String =
            values.enumerate().map(|(at, value)| format!(", {}[{at}] = (long)({value})", self.array)).collect();
        printer.line(format!("if ({failed}) {} = 0{stores};", printer.names.flag()));
        self.clauses.push(clause);
    }
}

/// Prints `{head} a && b && ...;`, where `head` sets the flag. With a report, each clause is tested by itself.
pub fn conjunction(printer: &mut Printer, head: &str, clauses: Vec<Clause>, report: Option<&mut Report>) {
    if let Some(report) = report {
        printer.line(format!("{head} 1;"));
        for clause in clauses {
            report.add(printer, &format!("{} && !({})", printer.names.flag(), clause.test), clause);
        }
        return;
    }
    let mut line = format!("{head} {}", clauses.first().map_or("1", |first| &first.test));
    for Clause { test, .. } in clauses.iter().skip(1) {
        if line.len() + test.len() > LINE_WIDTH {
            printer.line(std::mem::replace(&mut line, "   ".into()));
        }
        line = format!("{line} && {test}");
    }
    printer.line(line + ";");
}
