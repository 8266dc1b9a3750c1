//! Declares and allocates the arrays that generated code brings with it.

use super::buffer::Buffer;
use super::names::Names;
use super::print::Printer;
use crate::scop::{Array, Home};

/// An expanded array or a buffer of more bytes than this makes the original loops run.
const HEAP_LIMIT: &str = "4e9";

pub fn declare_local(array: &Array) -> Option<String> {
    let Home::Inside { specifiers, suffix } = &array.home else { return None };
    let value = if suffix.is_empty() { " = 0" } else { "" };
    Some(format!("{specifiers} {}{suffix} __attribute__((__unused__)){value};", array.name))
}

pub fn declare_buffer(buffer: &Buffer, arrays: &[Array], names: &Names) -> Vec<String> {
    let unused = if buffer.threaded { " __attribute__((__unused__))" } else { "" };
    let origins = buffer.origins.iter().map(|origin| format!("long {}{unused} = 0;", names.of(origin.0)));
    declare_local(&arrays[buffer.id.0]).into_iter().chain(origins).collect()
}

/// For an array on the heap: its element type, the name of its allocation, and C for its first element and its bytes.
fn on_heap<'a>(array: &'a Array, names: &Names) -> Option<(&'a str, [String; 3])> {
    let Home::Heap { specifiers, extents, .. } = &array.home else { return None };
    let memory = format!("{}{}_memory", names.prefix, array.name);
    let count: Vec<_> = extents.iter().map(|extent| names.operand(extent)).collect();
    let first = format!("((__UINTPTR_TYPE__){memory} + 63) / 64 * 64");
    Some((specifiers, [memory, first, format!("sizeof({specifiers}) * {}", count.join(" * "))]))
}

/// Hides a buffer, inside a parallel loop, with one that the thread has to itself.
pub fn declare_private(buffer: &Buffer, arrays: &[Array], names: &Names) -> Vec<String> {
    let array = &arrays[buffer.id.0];
    let slice = on_heap(array, names).map(|(ty, [_, first, bytes])| {
        let own = format!("{ty} *const {} = (void *)({first} + omp_get_thread_num() * {bytes});", array.name);
        ["#ifdef _OPENMP".into(), own, "#endif".into()]
    });
    declare_buffer(buffer, arrays, names).into_iter().chain(slice.into_iter().flatten()).collect()
}

/// Allocates the heap arrays, aligned for vectors, and returns the names to free.
pub fn allocate(printer: &mut Printer, flag: &str, buffers: &[Buffer]) -> Vec<String> {
    let mut allocated = Vec::new();
    for (at, array) in printer.arrays.clone().iter().enumerate() {
        let Some((ty, [memory, first, mut bytes])) = on_heap(array, &printer.names) else { continue };
        if buffers.iter().any(|buffer| buffer.id.0 == at && buffer.threaded) {
            printer.line("#ifdef _OPENMP");
            printer.line("extern int omp_get_max_threads(void), omp_get_thread_num(void);");
            printer.line(format!("const long {memory}_slices = omp_get_max_threads();"));
            printer.line("#else");
            printer.line(format!("const long {memory}_slices = 1;"));
            printer.line("#endif");
            bytes += &format!(" * {memory}_slices");
        }
        printer.line(format!(
            "void *const {memory} = {flag} && 1.0 * {bytes} < {HEAP_LIMIT} ? __builtin_malloc({bytes} + 64) : 0;"
        ));
        printer.line(format!("{ty} *const {} __attribute__((__unused__)) = (void *)({first});", array.name));
        printer.line(format!("{flag} = {memory} != 0;"));
        allocated.push(memory);
    }
    allocated
}
