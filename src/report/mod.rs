//! What the commands say, as text, JSON, Graphviz or HTML.

pub mod dependences;
pub mod extension;
pub mod html;
pub mod program;
pub mod progress;
pub mod recipe;
mod roofline;
pub mod run;
pub mod space;

pub use crate::evaluate::count;

/// Rows of cells in aligned columns. The first `left` columns are aligned left, and the rest right.
fn table(rows: &[Vec<String>], left: usize) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let cell = |(column, cell): (usize, &String)| {
        if column < left { format!("  {cell:<0$}", widths[column]) } else { format!("  {cell:>0$}", widths[column]) }
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned() + "\n").collect()
}
