//! Writing files without ever leaving half of one, or replacing an input.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::diagnostic::{Error, Result};
use crate::os::Hold;

const UNFINISHED: &str = ".polyseek-";

/// Writes beside `path`, then renames. A device or a pipe is written directly.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let existing = std::fs::metadata(path).ok();
    let write = || {
        if existing.as_ref().is_some_and(|status| !status.is_file()) {
            return std::fs::write(path, bytes);
        }
        let path = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let permissions =
            existing.as_ref().map_or(std::fs::Permissions::from_mode(0o666), std::fs::Metadata::permissions);
        let _hold = Hold::take();
        let mut file = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .permissions(permissions)
            .tempfile_in(folder)
            .map_err(|cause| cause.kind())?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| Error::unwritable(path, cause))
}

/// Removes what a process that was killed in [`write_whole`] left in a folder that is now this one's.
pub(super) fn remove_unfinished(folder: &Path) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_unfinished = |entry: &std::fs::DirEntry| {
        entry.file_name().to_string_lossy().strip_prefix(UNFINISHED).is_some_and(|random| random.len() == 6)
    };
    entries.filter(is_unfinished).for_each(|entry| _ = std::fs::remove_file(entry.path()));
}

/// Refuses an output that is one of the inputs, under any name.
pub fn ensure_distinct(output: &Path, inputs: &[&Path]) -> Result<()> {
    let identity = |path: &Path| std::fs::metadata(path).ok().map(|status| (status.dev(), status.ino()));
    match inputs.iter().find(|input| identity(output).is_some() && identity(output) == identity(input)) {
        Some(input) => {
            Err(Error::refused(format!("writing {} would overwrite the input {}", output.display(), input.display()))
                .remedy("choose another name or folder"))
        }
        None => Ok(()),
    }
}

/// Refuses an `-o` that could not be written once a run's `folder` has been made, or that is a record of that run.
pub fn ensure_deliverable(output: &Path, folder: Option<&Path>) -> Result<()> {
    let is_absent = |parent: &Path| {
        !parent.as_os_str().is_empty() && !parent.is_dir() && !folder.is_some_and(|folder| folder.starts_with(parent))
    };
    if output.is_dir() || output.parent().is_some_and(is_absent) {
        let message = format!("cannot write {}: it is a folder, or its folder does not exist", output.display());
        return Err(Error::refused(message).remedy("give -o a file in an existing folder"));
    }
    let absolute = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let is_taken = |file: &std::path::PathBuf| {
        !file.ends_with(super::best_file_name(output)) && absolute(file) == absolute(output)
    };
    match folder.is_some_and(|folder| super::run_files(folder, output).iter().any(is_taken)) {
        true => Err(Error::refused(format!("{} is one of the run's own files", output.display()))
            .remedy("give -o another name")),
        false => Ok(()),
    }
}
