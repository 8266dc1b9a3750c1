//! A copy of the user's sources with some of them changed, in which every `#include` finds what it would find in the
//! real folders.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Error, Result};

/// New texts by the canonical paths of their files. `None` removes one.
pub type Changes = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// The folder that stands for `/`.
pub struct Mirror(pub PathBuf);

impl Mirror {
    /// Where a path is mirrored, as it is spelled. `None` if its `..` would lead out, as it can behind a symbolic link.
    fn place(&self, path: &Path) -> Option<PathBuf> {
        let absolute = std::path::absolute(path).ok()?;
        let step =
            |depth: usize, part| if part == Component::ParentDir { depth.checked_sub(1) } else { Some(depth + 1) };
        absolute.components().skip(1).try_fold(0, step)?;
        Some(self.0.join(absolute.strip_prefix("/").ok()?))
    }

    /// The copy of a file or a folder, if it has one.
    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        self.place(path).filter(|copy| copy.exists())
    }

    /// Copies the files, each changed if it is to be, and with any new files that belong beside it.
    pub fn fill<'a>(&self, files: impl Iterator<Item = &'a PathBuf>, changes: &Changes) -> Result<()> {
        for file in files {
            let Some(copy) = self.place(file) else { continue };
            let (Some(folder), Some(real_folder)) = (copy.parent(), std::path::absolute(file).ok()) else { continue };
            let real_folder = real_folder.parent().and_then(|folder| folder.canonicalize().ok());
            let text = match file.canonicalize().ok().and_then(|file| changes.get(&file)) {
                Some(changed) => changed.clone(),
                None => Some(std::fs::read(file).map_err(|cause| Error::unreadable(file, cause))?),
            };
            let beside = changes.iter().filter(|(path, _)| path.parent() == real_folder.as_deref() && !path.exists());
            let added = beside.filter_map(|(path, text)| Some((folder.join(path.file_name()?), text.as_ref()?)));
            // Each folder on the way is made, for the sake of a `..` after it.
            let mut ancestors: Vec<_> = folder.ancestors().take_while(|folder| folder.starts_with(&self.0)).collect();
            ancestors.reverse();
            ancestors.iter().for_each(|folder| _ = std::fs::create_dir(folder));
            for (path, text) in text.as_ref().map(|text| (copy.clone(), text)).into_iter().chain(added) {
                std::fs::write(&path, text).map_err(|cause| Error::unwritable(&path, cause))?;
            }
        }
        Ok(())
    }
}
