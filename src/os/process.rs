//! Processes and their descriptors.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// Lets the command's process, and no other, inherit a descriptor.
pub fn pass_descriptor(command: &mut Command, descriptor: RawFd) {
    // SAFETY: `fcntl` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            if libc::fcntl(descriptor, libc::F_SETFD, 0) < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
        })
    };
}

/// Kills a process that has not been waited for, or with `group` all that it leads.
pub fn kill(process: u32, group: bool) {
    if let Ok(id @ 2..) = libc::pid_t::try_from(process) {
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::kill(if group { -id } else { id }, libc::SIGKILL) };
    }
}

/// Whether the thread is on a processor or waits for one. `None` if it has ended.
pub fn is_running(process: i64, thread: i64) -> Option<bool> {
    let status = std::fs::read(format!("/proc/{process}/task/{thread}/stat")).ok()?;
    // The state follows the name, which is in parentheses and may hold any byte.
    let state = *status.rsplit(|&byte| byte == b')').next()?.get(1)?;
    (!b"ZX".contains(&state)).then_some(state == b'R')
}

/// The effective user's number.
pub fn user() -> u32 {
    // SAFETY: this call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// Waits until some of the descriptors can be read or are closed, for at most `limit`, and tells which.
pub fn readable<const N: usize>(descriptors: [Option<BorrowedFd>; N], limit: Duration) -> [bool; N] {
    let watch = |fd: Option<BorrowedFd>| libc::pollfd {
        fd: fd.map_or(-1, |fd| fd.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    };
    let mut watched = descriptors.map(watch);
    let milliseconds = limit.as_micros().div_ceil(1000).try_into().unwrap_or(libc::c_int::MAX);
    // SAFETY: the array has `N` entries.
    unsafe { libc::poll(watched.as_mut_ptr(), N as libc::nfds_t, milliseconds) };
    watched.map(|entry| entry.revents != 0)
}

/// Whether a folder's files take memory, as on tmpfs.
pub fn is_in_memory(folder: &Path) -> bool {
    let Ok(folder) = CString::new(folder.as_os_str().as_bytes()) else { return false };
    // SAFETY: the call gets a C string and room for its answer, which is plain numbers.
    unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        libc::statfs(folder.as_ptr(), &mut system) == 0 && system.f_type as u64 == libc::TMPFS_MAGIC as u64
    }
}
