//! The new loops as a nested function, so that they can be compiled for other instructions than the user's function.
//!
//! Every variable reaches it as an argument. gcc keeps a variable that a nested function names in one frame, where the user's
//! own loops could not have it in a register, and where the threads of a team would share it.

use std::collections::BTreeSet;

use super::macros::{indented, words};
use super::printer::Printer;
use super::variables::{clause_names, is_moved, is_shared};
use super::{storage, target, trips};
use crate::frontend::{declare, rename};
use crate::lir::Allocation;
use crate::math::Var;
use crate::model::{InstructionSet, Length, Scalar, Scop, Type, Variable};

/// Parameters hide the variables that they stand for, or are only a field's namesake. A temporary is copied before it has a value.
const WARNINGS: [&str; 4] = ["shadow", "unused-parameter", "uninitialized", "maybe-uninitialized"];

enum Passing {
    Value,
    /// The function works on a copy, which is copied back.
    Copy,
    Address,
    /// The name is only that of a new loop's counter.
    Hidden,
}

fn passing(scop: &Scop, variable: &Variable, is_in_clause: bool) -> Passing {
    let name = &variable.name;
    // A clause can name only a variable, and not what a pointer leads to. A register has no address.
    let in_place = if is_in_clause || variable.is_register { Passing::Copy } else { Passing::Address };
    if !matches!(variable.ty, Type::Scalar(_) | Type::Pointer { .. }) {
        return in_place;
    }
    let own = scop.array_ids().find(|&id| scop[id].name == *name && scop[id].path.is_empty());
    let mut loops = scop.statements.iter().flat_map(|statement| &statement.loops);
    let is_counter = loops.any(|nest| nest.counter == *name) && !scop.reserved.contains(name);
    match own.filter(|&id| scop.may_change(id)) {
        _ if is_moved(scop, name) => Passing::Copy,
        None if is_counter => Passing::Hidden,
        None => Passing::Value,
        Some(id) => {
            // Copying back a variable that may not be written at all could undo another thread's write.
            let is_set = scop.accesses_to(id).any(|(_, access)| access.writes && access.certain);
            let is_common = scop.is_in_team() && is_shared(scop, id);
            // gcc would warn of a complex temporary's copy, whatever it is told.
            let is_plain = !matches!(scop[id].element, Scalar::FloatComplex | Scalar::DoubleComplex);
            if is_counter || (scop[id].is_private() && is_set && is_plain && !is_common) {
                Passing::Copy
            } else {
                in_place
            }
        }
    }
}

/// The type of `object`, with the lengths that only the running program knows, and those before them, left to be supplied.
fn spelled(ty: &Type, object: &str) -> Type {
    let mut levels = std::iter::successors(Some(ty), |ty| ty.element());
    let is_variable = levels.any(|level| matches!(level, Type::Array(_, Length::Variable(_))));
    let first = format!("{object}[0]");
    match ty {
        Type::Array(element, length) if is_variable => {
            let known = Length::Variable(format!("sizeof {first} ? sizeof {object} / sizeof {first} : 0"));
            Type::Array(
                spelled(element, &first).into(),
                if *length == Length::Unknown { Length::Unknown } else { known },
            )
        }
        Type::Pointer { to, .. } if is_variable => Type::pointer(spelled(to, &first)),
        _ => Type::Opaque(format!("__typeof__({object})")),
    }
}

/// The function's parameters and arguments, and the lines round its body and round its call.
#[derive(Default)]
struct Frame {
    prefix: String,
    parameters: Vec<String>,
    arguments: Vec<String>,
    entry: Vec<String>,
    exit: Vec<String>,
    before: Vec<String>,
    after: Vec<String>,
}

impl Frame {
    fn pass(&mut self, parameter: String, argument: &str) {
        self.parameters.push(parameter);
        self.arguments.push(argument.into());
    }

    /// Each variable length becomes an argument.
    fn declare(&mut self, ty: &Type, name: &str) -> String {
        declare(ty, name, &mut |length| {
            let parameter = format!("{}length{}", self.prefix, self.parameters.len());
            self.pass(format!("long {parameter}"), length);
            parameter
        })
    }

    /// Returns what the body calls the variable, if that is not its name.
    fn take(&mut self, scop: &Scop, variable: &Variable, is_in_clause: bool) -> Option<String> {
        let name = &variable.name;
        let ty = spelled(&variable.ty, name);
        let address = format!("{}at_{name}", self.prefix);
        match passing(scop, variable, is_in_clause) {
            Passing::Hidden => {}
            Passing::Value => {
                let parameter = self.declare(&ty, name);
                self.pass(parameter, name);
            }
            Passing::Copy => {
                let declaration = self.declare(&ty, name);
                self.entry.push(format!("{declaration}; __builtin_memcpy((void *)&{name}, {address}, sizeof {name});"));
                let is_written = scop.array_ids().any(|id| scop[id].name == *name && scop.is_written(id));
                let mut object = name.clone();
                if is_written || is_moved(scop, name) {
                    self.exit.push(format!("__builtin_memcpy({address}, (void *)&{name}, sizeof {name});"));
                }
                // A variable whose address is taken would stay in memory throughout the user's function.
                if variable.is_register || matches!(variable.ty, Type::Scalar(_) | Type::Pointer { .. }) {
                    object = format!("{}copy_{name}", self.prefix);
                    self.before.push(format!("__typeof__({name}) {object} = {name};"));
                    self.after.extend((is_written || is_moved(scop, name)).then(|| format!("{name} = {object};")));
                }
                self.pass(format!("void *{address}"), &format!("(void *)&{object}"));
            }
            Passing::Address => {
                // Distinct objects do not overlap, unless a called function names one too.
                let mut entry = scop.entry.iter().flat_map(|statement| &statement.accesses);
                let restrict = scop.arrays.iter().all(|array| array.is_private() || array.last_pointer().is_none())
                    && !entry.any(|access| scop[access.array].name == *name);
                let parameter = self.declare(&Type::Pointer { to: ty.into(), restrict }, &address);
                self.pass(parameter, &format!("&{name}"));
                return Some(format!("(*{address})"));
            }
        }
        None
    }
}

/// The lines that define the macros of trip counts which `body` uses, and those macros' names. The function needs its own,
/// since it calls some variables otherwise than the guard does.
fn own_trip_counts(printer: &Printer, body: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut definitions, mut names) = (Vec::<String>::new(), Vec::new());
    for (name, definition) in trips::macros(printer) {
        if body.iter().chain(&definitions).any(|line| words(line).any(|word| word == name)) {
            definitions.push(format!("#define {name}{definition}"));
            names.push(name);
        }
    }
    (definitions, names)
}

/// Lines that run `body`, which is the new branch, with the instructions of `set`.
pub fn outlined(
    printer: &mut Printer,
    body: &[String],
    allocations: &[Allocation],
    set: InstructionSet,
) -> Vec<String> {
    let scop = printer.scop;
    let prefix = printer.names.prefix.clone();
    let (counts, count_names) = own_trip_counts(printer, body);
    let whole = [&counts, body].concat().join("\n");
    let used: BTreeSet<_> = words(&whole).collect();
    let listed = clause_names(&whole);

    let mut frame = Frame { prefix: prefix.clone(), ..Frame::default() };
    let mut text = whole.clone();
    let parameters = (0..scop.parameters.len()).map(|index| (printer.names.of(Var::Parameter(index)), ""));
    let memory = allocations.iter().flat_map(|allocation| storage::variables(printer, allocation));
    for (name, qualifier) in parameters.chain(memory).filter(|(name, _)| used.contains(&**name)) {
        frame.pass(format!("__typeof__({name}) {qualifier}{name}"), &name);
    }
    for variable in scop.surroundings.variables.iter().filter(|variable| used.contains(&*variable.name)) {
        if let Some(object) = frame.take(scop, variable, listed.iter().any(|(name, _)| *name == variable.name)) {
            text = rename(&text, &variable.name, &object);
        }
    }
    let mut macros = Vec::new();
    for name in count_names {
        macros.push(format!("{name}_inside"));
        text = rename(&text, &name, &format!("{name}_inside"));
    }

    let mut lines = vec!["#pragma GCC diagnostic push".to_owned()];
    lines.extend(WARNINGS.map(|name| format!("#pragma GCC diagnostic ignored \"-W{name}\"")));
    for intrinsic in std::mem::take(&mut printer.intrinsics) {
        // The guard, or an earlier variant, may have one for fewer instructions.
        lines.push(format!("#undef {}", intrinsic.name(&prefix)));
        lines.extend(intrinsic.definition(&prefix, Some(set)));
        macros.push(intrinsic.name(&prefix));
    }
    let Frame { parameters, arguments, entry, exit, before, after, .. } = frame;
    lines.push("__extension__".into());
    lines.extend(target::attributes(set));
    let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
    lines.push(format!("void {prefix}loops({parameters}) {{"));
    lines.extend(indented(&entry).chain(text.lines().map(String::from)).chain(indented(&exit)));
    lines.push("}".into());
    lines.extend(before.into_iter().chain([format!("{prefix}loops({});", arguments.join(", "))]).chain(after));
    lines.extend(macros.iter().map(|name| format!("#undef {name}")));
    lines.push("#pragma GCC diagnostic pop".into());
    indented(&lines).collect()
}
