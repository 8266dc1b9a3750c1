//! The few system calls that the standard library lacks.
#![allow(unsafe_code)]

use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C and SIGTERM set a flag, so that a search can stop in good order.
pub fn catch_interrupts() {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    }
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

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
