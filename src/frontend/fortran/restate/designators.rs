//! Variables, elements, sections and components.

use super::inputs::Link;
use super::linear::Linear;
use super::state::{Axis, Binding, Frame, Operand, Restater, Section, Value};
use crate::diagnostic::Result;
use crate::frontend::fortran::parse::syntax::{Argument, Entity, Expr, Part, TypeSpec};
use crate::frontend::fortran::resolve::scopes::{Meaning, Scope};

/// An array before its subscripts are applied.
pub struct Whole {
    pub operand: Operand,
    pub lowers: Vec<Linear>,
    /// Its position among the inputs, if it is one.
    pub input: Option<usize>,
    /// One for each dimension. `None` takes all of it.
    pub subscripts: Vec<Option<Expr>>,
}

/// How one dimension's position follows from those of a section.
#[derive(Clone)]
enum Subscript {
    Affine(Axis),
    Vector(Operand),
}

impl Restater {
    pub fn binding(&mut self, name: &str) -> Option<Binding> {
        let Frame { indices, bindings, .. } = self.frame();
        let name = name.to_lowercase();
        indices.get(&name).or(bindings.get(&name)).cloned()
    }

    pub fn designated(&mut self, parts: &[Part]) -> Result<Operand> {
        if let Some(called) = self.called(parts)? {
            return Ok(called);
        }
        if let Some((last, outer)) =
            parts.split_last().filter(|(last, outer)| !outer.is_empty() && last.arguments.is_none())
            && let Some((_, function)) =
                [("re", "real"), ("im", "aimag")].into_iter().find(|half| last.name.eq_ignore_ascii_case(half.0))
            && let Ok((_, _)) = self.rehearse(|restater| restater.whole(outer))
        {
            return self.intrinsic(function, &[Argument { keyword: None, value: Expr::Designator(outer.to_vec()) }]);
        }
        let whole = self.whole(parts)?;
        let operand = self.section(whole)?;
        self.reads.extend(operand.reads.iter().cloned());
        if operand.shape.is_empty() && operand.reads.iter().any(|read| Some(&read.variable) == self.assigned.as_ref()) {
            let value = self.at(&operand, &[])?;
            return Ok(Operand::scalar(self.kept(value)));
        }
        Ok(operand)
    }

    fn subscripts_of(&self, part: &Part, rank: usize) -> Result<Vec<Option<Expr>>> {
        match &part.arguments {
            None => Ok(vec![None; rank]),
            Some(all) if all.len() == rank => Ok(all.iter().map(|one| Some(one.value.clone())).collect()),
            Some(_) => Err(self.refuse(
                format!("`{}` is not an array of this rank, as far as its declaration is known", part.name),
                "if it is a procedure, write its statements in the region",
            )),
        }
    }

    pub fn whole(&mut self, parts: &[Part]) -> Result<Whole> {
        let (parts, scope) = match self.binding(&parts[0].name) {
            Some(Binding::Operand(operand, lowers)) if parts.len() == 1 => {
                return Ok(Whole {
                    subscripts: self.subscripts_of(&parts[0], lowers.len())?,
                    operand,
                    lowers,
                    input: None,
                });
            }
            Some(Binding::Operand(..)) => {
                return Err(self
                    .refuse(format!("`{}` has no components that are read", parts[0].name), "use `real` and `aimag`"));
            }
            Some(Binding::Object(mut object)) => {
                object.last_mut().into_iter().for_each(|last| last.arguments = parts[0].arguments.clone());
                ([&object, &parts[1..]].concat(), self.scope)
            }
            None => (parts.to_vec(), self.frame().scope),
        };
        let written = &parts[0].name;
        let (owner, root) = match self.scopes.meaning(scope, written) {
            Meaning::Entity(owner, root) => (owner, root),
            Meaning::Unknown(cause) => {
                let remedy =
                    "name the module's source with --with, or its folder with -I; or declare the variable here";
                return Err(self.refuse(format!("what `{written}` is cannot be told: {cause}"), remedy));
            }
            _ => {
                return Err(
                    self.refuse(format!("`{written}` is not a variable"), "copy its value to one before the region")
                );
            }
        };
        let entity = self.scopes.entity(owner, &root);
        let ty = self
            .scopes
            .type_spec(owner, &root)
            .ok_or_else(|| self.refuse(format!("`{written}` has no type"), "declare it"))?;
        let Some(written) = self.visible(written, owner, &root) else {
            return self.hidden_constant(&parts, (owner, entity), &ty);
        };
        let mut links = vec![Link { written, scope: owner, entity, fixed: None }];
        let mut ty = ty;
        for Part { name, .. } in &parts[1..] {
            let found = if let TypeSpec::Derived(derived) = &ty.1 {
                self.scopes.component(ty.0, derived, &name.to_lowercase())
            } else {
                None
            };
            let (scope, entity) = found.ok_or_else(|| {
                let remedy = "name the source of its type's module with --with; if it is a procedure, write its statements in the region";
                self.refuse(format!("the component `{name}` is not known"), remedy)
            })?;
            ty = (scope, entity.ty.clone().unwrap_or(TypeSpec::Other("of no known type")));
            links.push(Link { written: format!("%{name}"), scope, entity, fixed: None });
        }
        let last_indirect = links.iter().rposition(|link| link.entity.is("pointer") || link.entity.is("allocatable"));
        let mut subscripts = Vec::new();
        for (at, (link, part)) in links.iter_mut().zip(&parts).enumerate().rev() {
            let own = self.subscripts_of(part, link.entity.dimensions.len())?;
            match last_indirect.is_some_and(|indirect| at < indirect) && !own.is_empty() {
                true => {
                    link.fixed =
                        Some(own.iter().map(|one| self.unchanging(one.as_ref(), &part.name)).collect::<Result<_>>()?)
                }
                false => subscripts.extend(own),
            }
        }
        let index = self.input(&links, &root, &ty)?;
        let (input, declared) = &self.inputs[index];
        let operand = Operand::variable(&input.name, input.ty, &declared.lowers, declared.shape.clone());
        Ok(Whole { operand, lowers: declared.lowers.clone(), input: Some(index), subscripts })
    }

    /// A subscript that chooses among separately allocated arrays, as new code writes it.
    fn unchanging(&mut self, subscript: Option<&Expr>, array: &str) -> Result<String> {
        let is_steady = |subscript: &&Expr| {
            let is_own =
                |name: &&str| self.is_in_region() && !self.frames[0].indices.contains_key(&name.to_lowercase());
            subscript.is_polynomial()
                && subscript.names().iter().all(|name| is_own(name) && !self.written.contains(&name.to_lowercase()))
        };
        let subscript = subscript.filter(is_steady).ok_or_else(|| {
            let message = format!("the region goes through several elements of `{array}`, each with arrays of its own");
            self.refuse(message, "mark the loops that work on one of them")
        })?;
        self.integer(subscript).map(|_| subscript.to_string())
    }

    /// An inlined procedure's constant that the region cannot name, from its definition.
    fn hidden_constant(
        &mut self,
        parts: &[Part],
        (owner, entity): (Scope, Entity),
        ty: &(Scope, TypeSpec),
    ) -> Result<Whole> {
        let is_constant = entity.is("parameter") && entity.dimensions.is_empty() && parts.len() == 1;
        let (definition, ty) =
            entity.value.filter(|_| is_constant).zip(self.scopes.scalar(ty.0, &ty.1).ok()).ok_or_else(|| {
                let message =
                    format!("a procedure that the region calls uses `{}`, which the region cannot name", parts[0].name);
                self.refuse(message, "pass it as an argument")
            })?;
        let value = self.inside(Frame::new(owner), |restater| restater.scalar(&definition))?;
        Ok(Whole {
            operand: Operand::scalar(value.converted(ty)),
            lowers: Vec::new(),
            input: None,
            subscripts: Vec::new(),
        })
    }

    /// Relies on the bounds of the array, and with `needs_last` on the last of them too.
    pub fn rely_on_bounds(&mut self, whole: &Whole, needs_last: bool) -> Result<()> {
        let Some((input, declared)) = whole.input.map(|index| self.inputs[index].clone()) else { return Ok(()) };
        input.shape_test.into_iter().for_each(|test| self.test(test));
        if needs_last && !declared.is_bounded {
            return Err(
                self.refuse(format!("`{}` has an assumed size", declared.path), "write out the bounds of the section")
            );
        }
        Ok(())
    }

    /// The subscript of one dimension, and the extent that it gives the section.
    fn subscript(&mut self, whole: &Whole, at: usize) -> Result<(Subscript, Option<Linear>)> {
        let ends = match &whole.subscripts[at] {
            None => [None, None, None],
            Some(Expr::Triplet(ends)) => (**ends).clone(),
            Some(single) => {
                let operand = self.operand(single)?;
                self.expect_integer(&operand)?;
                return Ok(match operand.shape.first().cloned() {
                    Some(extent) => (Subscript::Vector(operand), Some(extent)),
                    None => (Subscript::Affine(Axis::Fixed(self.at(&operand, &[])?.linear)), None),
                });
            }
        };
        if ends[..2].contains(&None) {
            self.rely_on_bounds(whole, ends[1].is_none() && at + 1 == whole.lowers.len())?;
        }
        let lower = whole.lowers[at].clone();
        let upper = lower.plus(1, &whole.operand.shape[at]).plus(-1, &1.into());
        let first = ends[0].as_ref().map_or(Ok(lower), |end| self.integer(end))?;
        let last = ends[1].as_ref().map_or(Ok(upper), |end| self.integer(end))?;
        let step = self.step(ends[2].as_ref())?;
        let count = first.count(&last, &step);
        Ok((Subscript::Affine(Axis::Moving(first, step)), Some(count)))
    }

    pub fn step(&mut self, step: Option<&Expr>) -> Result<Linear> {
        let Some(step) = step else { return Ok(1.into()) };
        let is_bound = step.names().into_iter().any(|name| self.binding(name).is_some());
        match (!is_bound).then(|| self.constant(step)).flatten() {
            Some(constant) => Ok(constant.into()),
            None => self.integer(step),
        }
    }

    pub fn section(&mut self, whole: Whole) -> Result<Operand> {
        if whole.lowers.is_empty() {
            return Ok(whole.operand);
        }
        let all = (0..whole.lowers.len()).map(|at| self.subscript(&whole, at)).collect::<Result<Vec<_>>>()?;
        let (subscripts, extents): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        let Whole { operand: base, lowers, input, .. } = whole;
        let axis =
            |subscript: &Subscript| if let Subscript::Affine(axis) = subscript { Some(axis.clone()) } else { None };
        let mut reads = base.scattered_reads();
        if let Some(Section { axes, .. }) = reads.first_mut().filter(|_| base.is_variable) {
            let is_whole =
                Some(lowers.iter().map(|lower| Axis::Moving(lower.clone(), 1.into())).collect()) == base.reads[0].axes;
            *axes = subscripts.iter().map(axis).collect::<Option<_>>().filter(|_| input.is_some() || is_whole);
        }
        for subscript in &subscripts {
            if let Subscript::Vector(vector) = subscript {
                reads.extend(vector.scattered_reads());
            }
        }
        let (ty, is_variable, is_costly) = (base.ty, base.is_variable, base.is_costly);
        let elements = move |restater: &mut Restater, at: &[Linear]| -> Result<Value> {
            let mut own = at.chunks(1);
            let mut positions = Vec::new();
            for (subscript, lower) in subscripts.iter().zip(&lowers) {
                let mut next = || own.next().unwrap_or_default();
                let value = match subscript {
                    Subscript::Affine(Axis::Fixed(value)) => value.clone(),
                    Subscript::Affine(Axis::Moving(first, step)) => {
                        next().iter().fold(first.clone(), |first, at| first.plus(1, &step.times(at)))
                    }
                    Subscript::Vector(vector) => restater.at(vector, next())?.linear,
                };
                positions.push(value.plus(-1, lower));
            }
            restater.at(&base, &positions)
        };
        Ok(Operand {
            reads,
            is_variable,
            is_costly,
            ..Operand::new(ty, extents.into_iter().flatten().collect(), elements)
        })
    }
}
