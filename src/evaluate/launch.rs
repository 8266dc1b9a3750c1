//! The user's program as a process: how it is started, and what is tidied once it has been killed.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use super::Setup;
use super::build::{Builder, unstartable};
use super::complaints::Complaints;
use crate::diagnostic::{Error, Result};
use crate::os::{self, Cpus, Kept, Room};

/// More than `progress` in `runtime/journal.c` takes.
const PROGRESS_BYTES: usize = 64;

pub struct Launched {
    processes: Kept,
    /// The runtime's record of how far the program has come, its journal of files, and its list of files in `/dev/shm`.
    progress: PathBuf,
    journal: PathBuf,
    made: PathBuf,
    /// Which entry to the region is measured.
    entry: u64,
}

/// Starts `program`, and returns it with the channel to its runtime and its standard error.
pub fn launch(program: &Path, builder: &Builder, setup: &Setup) -> Result<(Launched, UnixStream, Complaints)> {
    let progress = builder.new_path("progress");
    let made = builder.new_path(os::MADE_LIST);
    os::start_made_list(&made).map_err(|cause| Error::unwritable(&made, cause))?;
    let journal = builder.new_path("journal");
    for (path, bytes) in [(&progress, &[0; PROGRESS_BYTES][..]), (&journal, &[])] {
        std::fs::write(path, bytes).map_err(|cause| Error::unwritable(path, cause))?;
    }
    let stdin = match &setup.stdin {
        Some(path) => File::open(path).map_err(|cause| Error::unreadable(path, cause))?.into(),
        None => Stdio::null(),
    };
    let (ours, theirs) = UnixStream::pair().map_err(unstartable)?;
    let (complaints, stderr) = std::io::pipe().map_err(unstartable)?;
    let cpus: Vec<_> = Cpus::here().for_timing(setup.threads).iter().map(ToString::to_string).collect();
    let mut command = Command::new(program);
    command.args(&setup.arguments).stdin(stdin).stdout(Stdio::null()).stderr(stderr);
    command
        .env("POLYSEEK_FD", theirs.as_raw_fd().to_string())
        .env("POLYSEEK_ENTRY", setup.entry.to_string())
        .env("POLYSEEK_CPUS", cpus.join(" "))
        .env("POLYSEEK_ROOM", Room::now().bytes.to_string())
        .env("POLYSEEK_PROGRESS", &progress)
        .env("POLYSEEK_JOURNAL", &journal)
        .env("POLYSEEK_MADE", &made)
        .env("OMP_NUM_THREADS", setup.call.as_ref().map_or(setup.threads, |call| call.threads).to_string());
    os::leave_mpi_job(&mut command);
    os::pass_descriptor(&mut command, theirs.as_raw_fd());
    let processes = Kept::spawn(command).map_err(unstartable)?;
    Ok((Launched { processes, progress, journal, made, entry: setup.entry }, ours, Complaints::new(complaints)))
}

impl Launched {
    /// Kills what is left of the program, and tells how its first process ended.
    pub fn end(&mut self) -> Option<ExitStatus> {
        self.processes.end()
    }

    pub fn suspend_all_but(&self, process: u32) {
        self.processes.suspend_all_but(process);
    }

    /// A field of the runtime's `progress`, or 0 if that is lost.
    fn progress(&self, field: usize) -> u64 {
        let bytes = std::fs::read(&self.progress).ok();
        bytes.and_then(|bytes| bytes.as_chunks().0.get(field).copied()).map_or(0, u64::from_ne_bytes)
    }

    pub fn has_passed_a_region(&self) -> bool {
        self.progress(0) != 0
    }

    /// Whether its first process has failed before the measured entry, at which the runtime itself kills that.
    pub fn has_failed_early(&mut self) -> bool {
        self.processes.status().is_some_and(|status| !status.success()) && self.progress(1) < self.entry
    }

    /// The files whose mappings were made private on the way to the region.
    pub fn private_files(&self) -> BTreeSet<String> {
        let Ok(journal) = std::fs::read(&self.journal) else { return BTreeSet::new() };
        let path = |line: &str| Some(line.strip_prefix("p ")?.splitn(3, ' ').nth(2)?.to_owned());
        String::from_utf8_lossy(&journal).lines().filter_map(path).collect()
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        self.end();
        os::remove_made(&self.made);
    }
}
