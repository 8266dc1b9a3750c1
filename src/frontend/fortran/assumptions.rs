//! What the guard has to test besides the inputs' types: that macros are as they were read, and that pointers lead apart.

use std::collections::{BTreeMap, BTreeSet};

use super::parse::syntax::{Category, Expr};
use super::parse::text::expression;
use super::preprocess::macros::Use;
use super::resolve::kinds::category;
use super::restate::state::{Declared, Restater};
use crate::diagnostic::{Error, Result};
use crate::model::Input;

/// Stands for the blanks of a macro's use, at which no line may be broken.
pub const UNBROKEN: char = '\u{a0}';

/// Adds a test that each use of a macro in the region still has its value. So it has to be one that the region does not change.
pub fn macro_tests(restater: &mut Restater, uses: &BTreeMap<usize, Vec<Use>>) -> Result<()> {
    let scopes = restater.scopes.clone();
    for line in restater.region.clone() {
        let origin = &scopes.files[0].text.lines[line].origin;
        restater.origin = line;
        for Use { written, expansion } in uses.range(origin.first..=origin.last).flat_map(|(_, uses)| uses) {
            let value = expansion.as_deref().map(expression).filter(|value| !has_subscripts(value));
            let read = value.and_then(|value| restater.rehearse(|restater| restater.scalar(&value)).ok());
            let steady = read.filter(|(_, reads)| reads.iter().all(|read| !restater.written.contains(&read.variable)));
            let Some(((value, _), expansion)) = steady.zip(expansion.as_ref()) else {
                let message = format!(
                    "no guard can test that the macro in `{written}` keeps its meaning, since it is not one unchanging value"
                );
                return Err(
                    restater.refuse(message, "write it out, or make it a statement function or a pure function")
                );
            };
            let written = written.replace(' ', &UNBROKEN.to_string());
            restater.test(format!("kind({written}) == kind({expansion})"));
            match category(value.ty) {
                Category::Logical => restater.test(format!("({written}) .eqv. ({expansion})")),
                _ => restater.test(format!("({written}) == ({expansion})")),
            }
            // A sum and its value differ beside a product.
            if category(value.ty) == Category::Integer && expression(expansion).as_name().is_none() {
                restater.test(format!("({written} * 0) == ({expansion} * 0)"));
            }
        }
    }
    Ok(())
}

/// Refuses a region in which new code could not name an input, or an intrinsic. Constructs around it have `hidden` some names.
pub fn check_names(restater: &Restater, hidden: &BTreeSet<String>) -> Result<()> {
    for (input, declared) in restater.inputs.iter().filter(|(_, declared)| !declared.root.is_empty()) {
        let name = input.pieces[0].0.split(['%', '(']).next().unwrap_or_default().to_lowercase();
        let cause = match () {
            _ if hidden.contains(&name) => "is hidden by a `block` or an `associate` around the region",
            _ if restater.intrinsics.contains(&name) => "hides an intrinsic that the new code needs",
            _ => continue,
        };
        let place = restater.scopes.files[0].place(declared.line);
        return Err(Error::refused(format!("`{name}` {cause}")).at(place).remedy("give the variable another name"));
    }
    Ok(())
}

/// An element might not exist on entry.
fn has_subscripts(expr: &Expr) -> bool {
    match expr {
        Expr::Designator(parts) => parts.len() > 1 && parts.iter().any(|part| part.arguments.is_some()),
        Expr::Unary(_, operand) | Expr::Parenthesised(operand) => has_subscripts(operand),
        Expr::Binary(_, operands) => operands.iter().any(has_subscripts),
        _ => false,
    }
}

/// The pairs of inputs that may overlap, of which the region writes one. Dummy arguments do not, by the language's rule, unless
/// they are pointers or targets.
pub fn pairs_to_test(restater: &Restater) -> Result<Vec<[usize; 2]>> {
    let inputs = &restater.inputs;
    let mut pairs = Vec::new();
    for (second, first) in (0..inputs.len()).flat_map(|second| (0..second).map(move |first| (second, first))) {
        let [(one, own), (other, others)]: [&(Input, Declared); 2] = [&inputs[first], &inputs[second]];
        if ![one, other].iter().any(|input| restater.writes.contains(&input.name)) {
            continue;
        }
        let refuse = |cause: &str, remedy: &str| {
            let message = format!("`{}` and `{}` may be the same memory, {cause}", one.pieces[0].0, other.pieces[0].0);
            Err(Error::refused(message).at(restater.scopes.files[0].place(others.line)).remedy(remedy))
        };
        let scopes = &restater.scopes;
        let block = |declared: &Declared| {
            scopes[declared.owner]
                .declarations
                .commons
                .iter()
                .find(|(_, members)| members.contains(&declared.root))
                .map(|block| block.0)
        };
        if own.owner == others.owner && own.path == others.path {
            return refuse("under two names or subscripts", "use one of them in a region");
        }
        if (own.owner == others.owner && scopes.overlaid(own.owner, &own.root).contains(&others.root))
            || (own.owner != others.owner && block(own).is_some() && block(own) == block(others))
        {
            return refuse("through an `equivalence` or a common block", "use one of the names in the region");
        }
        let can_be_led_to = |declared: &Declared| declared.is_target || declared.anchor.is_some();
        let is_same_variable = own.owner == others.owner && own.root == others.root;
        let are_led = own.anchor != others.anchor
            || (own.anchor.is_none() && !is_same_variable && (own.is_dummy || others.is_dummy));
        if can_be_led_to(own) && can_be_led_to(others) && are_led && one.ty.is_integer() == other.ty.is_integer() {
            if !own.is_bounded || !others.is_bounded {
                return refuse("and one has an assumed size", "declare its size, or drop its `target`");
            }
            pairs.push([first, second]);
        }
    }
    Ok(pairs)
}
