//! From Fortran text to the model of its regions, in stages: `preprocess`, `parse`, `resolve` and `restate`.
//!
//! `restate` writes a region as a C function, so that one extractor serves both languages. `region` takes a `site` through that,
//! and adds the `assumptions` that are Fortran's own. `discover` finds regions where none is marked.

mod assumptions;
mod discover;
mod parse;
mod preprocess;
mod region;
mod resolve;
mod restate;
mod site;

use std::path::Path;
use std::rc::Rc;

pub use assumptions::UNBROKEN;
pub use preprocess::form::{is_fortran, output_suffix};
pub use restate::function::declaration;

use self::discover::Search;
use self::parse::syntax::UnitKind;
use self::preprocess::expand::decoded;
use self::preprocess::form::Layout;
use self::preprocess::{lines, macros, words};
use self::region::Context;
use self::resolve::files::with_modules;
use self::resolve::scopes::{Scope, Scopes};
use self::site::Site;
use super::c::{Program, Request, Source};
use crate::diagnostic::{Error, Result};
use crate::model::Scop;

pub fn read(path: &Path, request: &Request) -> Result<Program> {
    let scopes = Rc::new(Scopes::new(with_modules(path, request)?, &request.compiler.fortran.flags));
    let context =
        Context { macros: macros::uses(&scopes.files[0].text, &request.compiler)?, scopes: scopes.clone(), request };
    let file = &scopes.files[0];
    let source = file.text.source.clone();
    let marked = if request.functions.is_empty() { Site::marked(file)? } else { Vec::new() };
    let mut regions = marked.iter().map(|site| context.analyse(site)).collect::<Result<Vec<_>>>()?;
    let mut skipped = Vec::new();
    for name in &request.functions {
        let unit = file
            .parsed
            .units
            .iter()
            .position(|unit| unit.kind != UnitKind::Module && unit.name.eq_ignore_ascii_case(name));
        let unit = unit.ok_or_else(|| {
            Error::refused(format!("{} defines no procedure `{name}`", source.name()))
                .remedy("give the name of the subroutine that holds the loops")
        })?;
        let mut search = Search { context: &context, scope: Scope { file: 0, unit }, regions, skipped };
        if request.nests.is_empty() {
            search.everywhere()
        } else {
            search.choose(&request.nests)?
        }
        (regions, skipped) = (search.regions, search.skipped);
    }
    regions.sort_by_key(|scop| scop.replaced.start);
    regions.dedup_by_key(|scop| scop.replaced.start);
    if regions.is_empty() {
        return Err(skipped.into_iter().next().unwrap_or_else(|| match request.functions.first() {
            Some(name) => {
                Error::refused(format!("`{name}` has no loops")).remedy("name the subroutine that holds the loop nest")
            }
            None => Error::refused(format!("{} has no region", source.name())).remedy(
                "put !$pragma scop before the loop nest and !$pragma endscop after it, or pass --function NAME",
            ),
        }));
    }
    let modules = scopes.files[1..].iter().map(|file| file.text.source.path.clone());
    Ok(Program {
        source,
        stretches: vec![Vec::new(); regions.len()],
        regions,
        has_main: file.parsed.units.iter().any(|unit| unit.kind == UnitKind::Program),
        headers: scopes
            .files
            .iter()
            .flat_map(|file| file.text.included.iter().cloned())
            .chain(modules.clone())
            .collect(),
        modules: modules.collect(),
        skipped,
    })
}

/// The model of a region that has been read before, under another request.
pub fn read_again(source: &Source, scop: &Scop, request: &Request) -> Result<Scop> {
    let found = read(&source.path, request)?.regions.into_iter().find(|other| other.replaced == scop.replaced);
    found.ok_or_else(|| Error::refused("the region is not one any more"))
}

/// Whether another file of the program has a `program` statement.
pub fn defines_main(path: &Path) -> Result<bool> {
    let text = decoded(&std::fs::read(path).map_err(|cause| Error::unreadable(path, cause))?);
    let physical = text.lines().filter(|line| !line.starts_with('#')).map(|line| ("".into(), 0, line));
    let is_program =
        |line: &lines::Line| words::after(&line.text, "program").is_some_and(|name| name.chars().all(words::is_letter));
    Ok(lines::statements(physical, Layout::of(path, &[])).iter().any(is_program))
}
