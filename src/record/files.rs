//! Writing files without ever leaving half of one, or replacing an input.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::diagnostic::{Error, Result};

/// Writes beside `path`, then renames. A device or a pipe is written directly.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let existing = std::fs::metadata(path).ok();
    let write = || {
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            return std::fs::write(path, bytes);
        }
        let path = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let permissions =
            existing.as_ref().map_or(std::fs::Permissions::from_mode(0o666), std::fs::Metadata::permissions);
        let mut file = tempfile::Builder::new()
            .prefix(".polyseek-")
            .permissions(permissions)
            .tempfile_in(folder)
            .map_err(|cause| cause.kind())?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| Error::unwritable(path, cause))
}

/// Refuses an output that is one of the inputs, under any name.
pub fn ensure_distinct(output: &Path, inputs: &[&Path]) -> Result<()> {
    let identity = |path: &Path| std::fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    match inputs.iter().find(|input| identity(output).is_some() && identity(output) == identity(input)) {
        Some(input) => {
            Err(Error::refused(format!("writing {} would overwrite the input {}", output.display(), input.display()))
                .remedy("choose another name or folder"))
        }
        None => Ok(()),
    }
}
