//! Processes.
#![allow(unsafe_code)]

use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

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

/// The effective user's number.
pub fn user() -> u32 {
    // SAFETY: this call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}
