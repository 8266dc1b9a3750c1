//! A `main` that reaches the region with generated data, at the sizes that the user gives.

use std::collections::{BTreeMap, BTreeSet};

use super::harness;
use super::inputs::fill_inputs;
use crate::diagnostic::{Error, Result};
use crate::frontend::declare;
use crate::frontend::designate;
use crate::frontend::names_in;
use crate::model::{ArrayId, Body, Kind, Length, Scop, Step, Type, Value};

/// The variables that an array's lengths name.
fn length_names(ty: &Type) -> Vec<&str> {
    let levels = std::iter::successors(Some(ty), |ty| ty.element());
    levels
        .flat_map(|level| if let Type::Array(_, Length::Variable(text)) = level { names_in(text) } else { Vec::new() })
        .collect()
}

/// The names that `--param` may give a value, each with whether it must.
pub fn inputs(scop: &Scop) -> BTreeMap<String, bool> {
    let variables = &scop.surroundings.variables;
    let texts = scop
        .parameters
        .iter()
        .filter_map(|parameter| if let Value::Source { text, .. } = &parameter.value { Some(text) } else { None });
    let lengths: BTreeSet<_> =
        variables.iter().flat_map(|variable| length_names(&variable.ty)).filter(|name| *name != "sizeof").collect();
    let sizes: BTreeSet<_> = texts.flat_map(|text| names_in(text)).chain(lengths.iter().copied()).collect();
    let mut inputs: BTreeMap<_, _> = lengths
        .iter()
        .filter(|name| !scop.surroundings.prelude.contains(&format!("{name} =")))
        .map(|name| (name.to_string(), true))
        .collect();
    for variable in variables.iter().filter(|variable| variable.ty.scalar().is_some()) {
        let is_size = variable.ty.integer().is_some() && sizes.contains(variable.name.as_str());
        inputs.insert(variable.name.clone(), is_size && variable.initial.is_none());
    }
    inputs.extend(stored_sizes(scop).into_iter().map(|(text, _)| (text, true)));
    inputs
}

/// The integer fields and elements that parameters read, each with the code that allocates it.
fn stored_sizes(scop: &Scop) -> Vec<(String, (ArrayId, String))> {
    let mut sizes = Vec::new();
    for statement in &scop.entry {
        let Body::Expr(expr) = &statement.body else { continue };
        let Kind::Reference(reference) = &expr.kind else { continue };
        let array = &scop[reference.array];
        let subscripts =
            reference.affine().and_then(|all| all.iter().map(|value| value.as_constant()).collect::<Option<Vec<_>>>());
        let Some(subscripts) = subscripts.filter(|_| !array.path.is_empty() && array.element.is_integer()) else {
            continue;
        };
        let subscript = |at: usize| subscripts[array.dimensions_of(at).end - 1].to_string();
        let pointers = (0..array.path.len()).filter(|&at| matches!(array.path[at], Step::Index { pointer: true, .. }));
        let allocate = |at| {
            format!(
                "polyseek_allocate((void *)&{0}, {1}, {1} + 64, sizeof {0}[0]);\n",
                designate(array, at, &subscript),
                subscript(at)
            )
        };
        sizes.push((
            designate(array, array.path.len(), &subscript),
            (reference.array, pointers.map(allocate).collect()),
        ));
    }
    sizes
}

/// The line that starts a team for a region that lies in one. Each thread gets a copy of the arrays that are its own.
fn team_directive(scop: &Scop) -> String {
    let is_own =
        |name: &&str| scop.array_ids().any(|id| scop[id].name == *name && !super::variables::is_shared(scop, id));
    let own = scop.surroundings.variables.iter().map(|variable| variable.name.as_str()).filter(is_own);
    let clauses: String = own.map(|name| format!(" firstprivate({name})")).collect();
    if scop.is_in_team() { format!("#pragma omp parallel{clauses}\n") } else { String::new() }
}

pub fn program(scop: &Scop, values: &BTreeMap<String, String>) -> Result<String> {
    let inputs = inputs(scop);
    let variables = &scop.surroundings.variables;
    let missing: Vec<_> = inputs
        .iter()
        .filter(|(name, needed)| **needed && !values.contains_key(*name))
        .map(|(name, _)| name.as_str())
        .collect();
    if !missing.is_empty() {
        let quoted = |name: &&str| {
            shlex::try_quote(&format!("{name}=250")).map_or_else(
                |_| String::new(),
                |text| {
                    format!(
                        "--param {}",
                        if names_in(name) == [*name] { format!("{name}=250") } else { text.into_owned() }
                    )
                },
            )
        };
        let remedy = format!(
            "pass {}, or name a file that has a main with --with",
            missing.iter().map(quoted).collect::<Vec<_>>().join(" ")
        );
        return Err(Error::refused(format!("timing on generated data needs a size for {}", missing.join(", ")))
            .at(scop.place.clone())
            .remedy(remedy));
    }
    let mut code = String::new();
    for (name, value) in values.iter().filter(|(name, _)| {
        inputs.contains_key(*name)
            && names_in(name) == [name.as_str()]
            && !variables.iter().any(|variable| variable.name == **name)
    }) {
        code += &format!("long {name} = {value};\n");
    }
    for variable in variables.iter().filter(|variable| variable.ty.scalar().is_some()) {
        let name = &variable.name;
        let ty = variable.ty.scalar().map_or("", |ty| ty.spelling());
        let value = values.get(name).or(variable.initial.as_ref()).map_or("1 + polyseek_random() / 2", String::as_str);
        let fits = variable.ty.integer().zip(values.get(name)).is_none_or(|(ty, value)| {
            value.parse::<i64>().is_ok_and(|value| (ty.range().0..=ty.range().1).contains(&value))
        });
        if !fits {
            return Err(Error::refused(format!("--param {name}={value} does not fit its type, {ty}"))
                .remedy("give a whole number in that type's range"));
        }
        code += &format!("{ty} {name} = {value};\n");
    }
    for variable in variables.iter().filter(|variable| variable.ty.scalar().is_none()) {
        let fixed = length_names(&variable.ty).is_empty();
        let pointer = matches!(variable.ty, Type::Pointer { .. } | Type::Array(_, Length::Unknown));
        let ty = match &variable.ty {
            Type::Array(element, Length::Unknown) => Type::pointer((**element).clone()),
            Type::Array(element, Length::Constant(length)) if length.is_empty() => {
                Type::Array(element.clone(), Length::Constant("4096".into()))
            }
            other => other.clone(),
        };
        let declaration = declare(&ty, &variable.name, &mut |length| length.to_owned());
        code += &if pointer {
            format!("{declaration} = 0;\n")
        } else {
            format!("{}{declaration};\n", if fixed { "static " } else { "" })
        };
    }
    let mut arrays: Vec<_> = scop.array_ids().filter(|&id| !scop[id].path.is_empty()).collect();
    for (text, (array, allocation)) in stored_sizes(scop) {
        code += &format!("{allocation}*({} *)&{text} = {};\n", scop[array].element.spelling(), values[&text]);
        arrays.retain(|&id| id != array);
    }
    let sizes: Vec<i64> = values.values().filter_map(|value| value.parse().ok()).filter(|&size| size > 1).collect();
    let smallest = sizes.iter().min().map_or(8, |&size| size.min(100));
    let largest = sizes.iter().max().map_or(0, |&size| size.min(1 << 28));
    let fill = fill_inputs(scop, &arrays, smallest, 2 * largest + 128)?;
    Ok(format!(
        "{}\nvoid polyseek_allocate(void *, long, long, __SIZE_TYPE__);\ndouble polyseek_random(void);\nint main(void) {{\n{code}{fill}\n{}for (;;) {{ {} }}\n}}\n",
        scop.surroundings.prelude,
        team_directive(scop),
        harness::hook(scop)
    ))
}
