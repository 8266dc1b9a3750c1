//! From source text to the model. Each language has a folder.

mod c;

pub use c::{
    Compiler, Definitions, Form, Function, Program, Request, Source, Storage, Stretch, Tree, VariableId, check_regions,
    declare, defines_main, designate, designate_first, from_database, names_in, parts, read, read_again, rename,
};
pub use c::{
    Element, Excerpt, Intrinsic, RowLength, Shape, Specifiers, grouped, is_identifier, type_name, vector_bytes,
};
pub use c::{
    GENERATED_SUFFIX, Inspection, Listed, Nest, ORIGINAL_MACRO, Outline, PatchLine, Position, Size, inspect,
    patch_lines, whole_database,
};
