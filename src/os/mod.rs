//! What polyseek needs of the operating system beyond the standard library.

mod address_space;
mod cpus;
mod keeper;
mod memory;
mod mpi;
mod process;
mod scratch;
mod shm;
mod signals;
mod tree;

pub use address_space::address_space_limit;
pub use cpus::Cpus;
pub use keeper::Kept;
pub use memory::{Room, resident_bytes, show_bytes};
pub use mpi::{leave_mpi_job, mpi_ranks};
pub use process::{is_in_memory, is_running, kill, pass_descriptor, readable};
pub use scratch::Scratch;
pub use shm::{MADE_LIST, remove_made, start_made_list};
pub use signals::{Hold, await_signal, catch_interrupts, interrupted};

/// A folder that stands for `/`, with these files and their texts.
#[cfg(test)]
fn mock_tree(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}
