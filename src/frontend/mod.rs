//! From source text to the model. Each language has a folder.

mod c;
mod fortran;

use std::path::Path;

pub use c::{
    Compiler, Definitions, Form, FortranCompiler, Function, Program, Request, Source, Storage, Stretch, Tree,
    VariableId, check_regions, declare, designate, designate_first, from_database, names_in, parts, rename,
};
pub use c::{
    Element, Excerpt, Intrinsic, RowLength, Shape, Specifiers, grouped, is_identifier, type_name, vector_bytes,
};
pub use c::{
    GENERATED_SUFFIX, Inspection, Listed, Nest, ORIGINAL_MACRO, Outline, PatchLine, Position, Size, inspect,
    patch_lines, whole_database,
};
pub use fortran::{UNBROKEN, declaration as fortran_declaration, is_fortran, output_suffix};

use crate::diagnostic::Result;
use crate::model::Scop;

pub fn read(path: &Path, request: &Request) -> Result<Program> {
    if is_fortran(path) { fortran::read(path, request) } else { c::read(path, request) }
}

/// The model of a region that has been read before, under another request.
pub fn read_again(source: &Source, scop: &Scop, request: &Request) -> Result<Scop> {
    if is_fortran(&source.path) {
        fortran::read_again(source, scop, request)
    } else {
        c::read_again(source, scop, request)
    }
}

/// Whether another file of the program is the one in which it begins.
pub fn defines_main(path: &Path) -> Result<bool> {
    if is_fortran(path) { fortran::defines_main(path) } else { c::defines_main(path) }
}
