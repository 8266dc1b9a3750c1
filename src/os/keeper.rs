//! Runs a program under a keeper: a small parent that adopts the program's orphans, and kills them all when it is told
//! to or when polyseek dies. So no worker is left behind, even one that has left the program's process group.
#![allow(unsafe_code)]

use std::io::{PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use libc::{c_int, pid_t};

use super::process::readable;
use super::tree::suspend_descendants;

/// A program and all its descendants. Dropping it ends them.
pub struct Kept {
    keeper: Child,
    /// The keeper writes the wait status of the program's first process here.
    status: PipeReader,
    first_ended: Option<ExitStatus>,
}

impl Kept {
    /// The program dies with the calling thread.
    pub fn spawn(mut command: Command) -> std::io::Result<Kept> {
        let (status, status_writer) = std::io::pipe()?;
        let descriptor = status_writer.as_raw_fd();
        // SAFETY: `split` allocates nothing and takes no lock.
        unsafe { command.process_group(0).pre_exec(move || split(descriptor)) };
        Ok(Kept { keeper: command.spawn()?, status, first_ended: None })
    }

    /// How the program's first process ended, if it has. Others may live on.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.wait(Duration::ZERO)
    }

    /// The same, once it has ended or `limit` is over.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        if self.first_ended.is_none() && readable([Some(self.status.as_fd())], limit) == [true] {
            self.read_status();
        }
        self.first_ended
    }

    fn read_status(&mut self) {
        let mut bytes = [0; size_of::<c_int>()];
        if self.status.read_exact(&mut bytes).is_ok() {
            self.first_ended = Some(ExitStatus::from_raw(c_int::from_ne_bytes(bytes)));
        }
    }

    /// Suspends all the program's processes but one.
    pub fn suspend_all_but(&self, process: u32) {
        suspend_descendants(self.keeper.id() as pid_t, process as pid_t);
    }

    /// Kills all that is left, waits until it is gone, and tells how the program's first process ended.
    pub fn end(&mut self) -> Option<ExitStatus> {
        if let Ok(None) = self.keeper.try_wait() {
            // SAFETY: sending a signal touches no memory, and the keeper has not been waited for.
            unsafe { libc::kill(self.keeper.id() as pid_t, libc::SIGTERM) };
            _ = self.keeper.wait();
        }
        self.read_status();
        self.first_ended
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.end();
    }
}

/// Between fork and exec: forks again. The child returns, to become the program, and the parent stays as its keeper.
fn split(status: RawFd) -> std::io::Result<()> {
    // SAFETY: these are plain system calls, and their pointers are to locals. This process has one thread.
    unsafe {
        let mut all = std::mem::zeroed();
        let mut earlier = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_BLOCK, &all, &mut earlier);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
        // Under polyseek's name it would die of `killall -9 polyseek` before doing its job.
        libc::prctl(libc::PR_SET_NAME, c"keeper".as_ptr());
        match libc::fork() {
            -1 => Err(std::io::Error::last_os_error()),
            0 => {
                libc::setpgid(0, 0);
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::sigprocmask(libc::SIG_SETMASK, &earlier, std::ptr::null_mut());
                Ok(())
            }
            program => {
                // polyseek's other descriptors hold locks, and keep pipes open whose ends are waited for.
                libc::dup2(status, 0);
                if libc::syscall(libc::SYS_close_range, 1, c_int::MAX, 0) != 0 {
                    (1..libc::sysconf(libc::_SC_OPEN_MAX) as c_int).for_each(|descriptor| _ = libc::close(descriptor));
                }
                keep(program, &all)
            }
        }
    }
}

/// Waits for children until there are none. After any signal but SIGCHLD it kills them too, and their orphans in turn.
fn keep(program: pid_t, signals: &libc::sigset_t) -> ! {
    let mut is_ending = false;
    // SAFETY: these are plain system calls, and their pointers are to locals.
    unsafe {
        loop {
            let mut status: c_int = 0;
            match libc::waitpid(-1, &mut status, libc::WNOHANG) {
                -1 => libc::_exit(0),
                0 if is_ending && !kill_children() => {
                    libc::kill(-program, libc::SIGKILL);
                    libc::_exit(0)
                }
                0 => is_ending |= ![-1, libc::SIGCHLD].contains(&libc::sigwaitinfo(signals, std::ptr::null_mut())),
                ended if ended == program => _ = libc::write(0, (&raw const status).cast(), size_of::<c_int>()),
                _ => {}
            }
        }
    }
}

/// Kills as many children as one page lists. False if it could kill none, as on a kernel without that list.
fn kill_children() -> bool {
    let mut list = [0u8; 4096];
    // SAFETY: the read stays within `list`.
    let length = unsafe {
        let file = libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY);
        let length = libc::read(file, list.as_mut_ptr().cast(), list.len());
        libc::close(file);
        usize::try_from(length).unwrap_or(0)
    };
    // A space follows each number, so one that was cut short has none.
    let words = list[..length].split_inclusive(|&byte| byte == b' ').filter_map(|word| word.strip_suffix(b" "));
    let children = words.filter_map(|word| std::str::from_utf8(word).ok()?.parse::<pid_t>().ok());
    // SAFETY: sending a signal touches no memory, and a child's number stays its own until it is waited for.
    children.filter(|&child| unsafe { libc::kill(child, libc::SIGKILL) } == 0).count() > 0
}
