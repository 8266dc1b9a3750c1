//! Fuses strided, blocked, permuted and scaled access into a copy of a function.
//!
//! The front end's tree goes in, and an [`Addition`] comes out for the back end to print. `origins` finds the pointers
//! into the `arrays`. The `rewriter` turns those into offsets (`pointers`) and sends each access through the patterns
//! (`elements`), also in the functions that are called (`calls`). `blocks` takes divisions out of loops, by what
//! `values` and `counted` can prove. `functions` makes whole functions, and `bench` times them on a `workload`.

mod arrays;
mod bench;
mod blocks;
mod calls;
mod counted;
mod elements;
mod functions;
mod origins;
mod pattern;
mod pointers;
mod reshaping;
mod rewriter;
mod values;
mod workload;

pub use bench::{Comparison, Trial, compare};
pub use pattern::Pattern;

use self::rewriter::Shared;
use crate::backend::c::extension::{Extended, extended};
use crate::diagnostic::{Error, Result};
use crate::edit::{Addition, Names};
use crate::evaluate::Builder;
use crate::frontend::{self, Definitions, Function, Request, Source, is_identifier};

pub struct Extension<'a> {
    definitions: &'a Definitions<'a>,
    original: &'a Function,
    addition: Addition,
    /// The user's file with the new function in it.
    pub file: Source,
    /// That of the new function, as the back end printed it.
    pub declaration: String,
    /// Why the new function has lost the original's `#pragma scop`, if it has.
    pub unmarked: Option<Error>,
}

impl Extension<'_> {
    /// The names of the new parameters.
    pub fn added(&self) -> Vec<&str> {
        self.addition.added.iter().map(|parameter| parameter.name.as_str()).collect()
    }
}

/// Adds to `source` a function `name` that is `function` with `patterns`.
pub fn extend<'a>(
    source: &Source,
    definitions: &'a Definitions,
    function: &str,
    name: &'a str,
    patterns: &[Pattern],
    request: &Request,
) -> Result<Extension<'a>> {
    let original = definitions.functions.get(function).ok_or_else(|| Error::internal("the function is lost"))?;
    let original = original.as_ref().map_err(Error::clone)?;
    check_name(definitions, name)?;
    let mut names = Names::new(definitions, name);
    let (arrays, added) = arrays::with_patterns(definitions, original, patterns, &mut names)?;
    let mut shared = Shared { definitions, names, arrays, callees: Vec::new() };
    let entry = shared.entry(original)?;
    // A copy may call for more of them.
    let mut copies = Vec::new();
    while copies.len() < shared.callees.len() {
        copies.push(shared.copy(copies.len())?);
    }
    let Shared { names, arrays, callees, .. } = shared;
    arrays.iter().try_for_each(|array| arrays::check_scaling(definitions, original, array))?;

    let originals = || callees.iter().map(|callee| callee.function).chain([original]);
    let facts = originals().flat_map(|function| function.facts.clone()).collect();
    let mut addition = Addition { arrays, added, entry, copies, facts, keeps_markers: true };
    let print = |addition: &Addition| extended(&source.bytes, definitions.end, addition, &names);
    let Extended { bytes, declaration } = print(&addition)?;
    let mut file = Source { path: source.path.clone(), bytes, includer: None, ignores_patch: false };
    check_compiles(source, &file, name, request)?;

    let mut pragmas = originals().flat_map(|function| definitions.pragmas_in(function.body.span.clone()));
    let has_regions = pragmas.any(|pragma| pragma.is_marker);
    let inserted = definitions.end..definitions.end + file.bytes.len() - source.bytes.len();
    let unmarked = if has_regions { frontend::check_regions(&file, &inserted, request).err() } else { None };
    if unmarked.is_some() {
        addition.keeps_markers = false;
        file.bytes = print(&addition)?.bytes;
    }
    Ok(Extension { definitions, original, addition, file, declaration, unmarked })
}

fn check_name(definitions: &Definitions, name: &str) -> Result<()> {
    let problem = match name {
        _ if !is_identifier(name) => "is not a C name",
        _ if definitions.defined_names.contains(name) => "is already a function or a macro",
        _ => return Ok(()),
    };
    Err(Error::refused(format!("`{name}` {problem}")).remedy("give --name another"))
}

fn check_compiles(source: &Source, extended: &Source, name: &str, request: &Request) -> Result<()> {
    let builder = Builder::new(&request.compiler, false)?;
    let Err(complaint) = builder.object(&extended.patched(&[]), source)? else { return Ok(()) };
    Err(match builder.object(&source.patched(&[]), source)? {
        _ if crate::os::interrupted() => Error::interrupted(),
        Err(complaint) => Error::refused(format!("the compiler cannot compile {}:\n{complaint}", source.name()))
            .remedy("pass the same -I, -D and --cflags as your build does"),
        Ok(()) => Error::refused(format!("the file does not compile with `{name}` added:\n{complaint}"))
            .remedy("choose another --name if that one is taken, or else simplify what the compiler names"),
    })
}
