//! The C that is linked with the user's program to measure it.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Error, Result};

/// The files that `runtime.c` includes.
const PARTS: [(&str, &str); 11] = [
    ("arrival.c", include_str!("runtime/arrival.c")),
    ("caches.c", include_str!("runtime/caches.c")),
    ("footprint.c", include_str!("runtime/footprint.c")),
    ("journal.c", include_str!("runtime/journal.c")),
    ("libc.c", include_str!("runtime/libc.c")),
    ("made.c", include_str!("runtime/made.c")),
    ("mappings.c", include_str!("runtime/mappings.c")),
    ("pages.c", include_str!("runtime/pages.c")),
    ("renames.c", include_str!("runtime/renames.c")),
    ("results.c", include_str!("runtime/results.c")),
    ("team.c", include_str!("runtime/team.c")),
];

/// Writes its files into a folder, and returns the one to compile.
pub fn write(parent: &Path) -> Result<PathBuf> {
    let folder = parent.join("runtime");
    let main = parent.join("runtime.c");
    std::fs::create_dir_all(&folder)
        .and_then(|()| PARTS.iter().try_for_each(|(name, code)| std::fs::write(folder.join(name), code)))
        .and_then(|()| std::fs::write(&main, include_str!("runtime.c")))
        .map_err(|cause| Error::unwritable(&folder, cause))?;
    Ok(main)
}
