//! Screening: a slow region that sweeps the same memory many times is searched with fewer sweeps.
//! The caches then behave as they do at full size, and the instances are some of the real ones.

use crate::poly::{Atom, Quasi, Var};
use crate::scop::{Fact, Scop, Step, Value};

/// The original should take no longer than this, if that leaves `LEAST_SWEEPS` for tiles in time.
const QUICK_SECONDS: f64 = 0.3;
const LEAST_SWEEPS: i64 = 30;

/// The parameter that only bounds an outermost loop which moves no write: its position and its name.
pub fn sweeps(scop: &Scop) -> Option<(usize, &str)> {
    let counts_sweeps = |var: Var| {
        let is_upper_bound = |bound: &Quasi| matches!(bound.terms(), [(Atom::Var(Var::Counter(0)), -1), (Atom::Var(own), 1)] if *own == var);
        let mut bounded = false;
        for statement in &scop.statements {
            let own = statement.domain.iter().any(|part| part.vars().contains(&var));
            bounded |= own;
            for part in &statement.domain {
                let others = part.inequalities.iter().filter(|bound| !is_upper_bound(bound));
                if others.chain(&part.equalities).any(|bound| bound.mentions(var))
                    || (own && statement.loops[0].step < 0)
                {
                    return false;
                }
            }
            for access in &statement.accesses {
                let mut subscripts = access.cases.iter().flat_map(|case| &case.subscripts);
                let moves =
                    |value: &Quasi| value.mentions(var) || (own && access.writes && value.mentions(Var::Counter(0)));
                if subscripts.any(|subscript| subscript.as_ref().is_none_or(moves)) {
                    return false;
                }
            }
        }
        bounded
            && !scop
                .arrays
                .iter()
                .flat_map(|array| &array.path)
                .flat_map(Step::strides)
                .any(|stride| stride.mentions(var))
    };
    scop.parameters.iter().enumerate().find_map(|(at, parameter)| {
        let Value::Source { text, .. } = &parameter.value else { return None };
        let is_variable =
            scop.surroundings.variables.iter().any(|variable| variable.name == *text && !variable.indirect);
        let is_alone = scop.parameters.iter().all(|other| match &other.value {
            Value::Source { text: own, .. } => own == text || !crate::front::names_in(own).contains(&text.as_str()),
            Value::Derived(product) => !product.mentions(Var::Parameter(at)),
        });
        let is_named = is_variable || scop.assumptions.facts.contains(&Fact::Constant(text.clone(), parameter.ty));
        (is_named && is_alone && counts_sweeps(Var::Parameter(at))).then_some((at, text.as_str()))
    })
}

/// `code`, with the number of sweeps read from `polyseek_sweeps` if that is not 0.
pub fn limited(scop: &Scop, code: String) -> String {
    let Some((at, name)) = sweeps(scop) else { return code };
    let own = format!(
        "extern long polyseek_sweeps;\n{} polyseek_own = polyseek_sweeps ? polyseek_sweeps : {name};\n",
        scop.parameters[at].ty.spelling()
    );
    if scop.surroundings.variables.iter().any(|variable| variable.name == name) {
        return format!("{own}{name} = polyseek_own;\n{code}");
    }
    format!(
        "{own}#pragma push_macro(\"{name}\")\n#undef {name}\n#define {name} polyseek_own\n{code}\n#pragma pop_macro(\"{name}\")"
    )
}

/// The sweeps to screen with, if fewer than `full` are worth it.
pub fn fewer(full: i64, seconds: f64) -> Option<i64> {
    let halvings = (1..40).take_while(|halvings| {
        full >> halvings >= LEAST_SWEEPS && seconds > QUICK_SECONDS * (1u64 << (halvings - 1)) as f64
    });
    halvings.last().map(|halvings| full >> halvings)
}
