//! Ctrl-C, and the signals with which a batch system or a closed terminal ends a job.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static HOLDS: AtomicUsize = AtomicUsize::new(0);

/// While one of these lives there is something to save or to tidy, so a signal only sets [`interrupted`].
/// Otherwise it ends the process as usual.
#[derive(Debug)]
pub struct Hold(());

impl Hold {
    pub fn take() -> Hold {
        HOLDS.fetch_add(1, Ordering::SeqCst);
        Hold(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, Ordering::SeqCst);
    }
}

pub fn catch_interrupts() {
    extern "C" fn note(signal: libc::c_int) {
        INTERRUPTED.store(true, Ordering::SeqCst);
        if HOLDS.load(Ordering::SeqCst) == 0 {
            // SAFETY: both calls are allowed in a signal handler.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only uses atomics and the calls above.
        unsafe {
            let earlier = libc::signal(signal, note as extern "C" fn(libc::c_int) as libc::sighandler_t);
            // That is how `nohup` works.
            if signal == libc::SIGHUP && earlier == libc::SIG_IGN {
                libc::signal(signal, earlier);
            }
        }
    }
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// A batch system signals the processes of a job one by one. So when a child has been killed, this waits
/// a moment for polyseek's own turn, lest the death be put down to a candidate.
pub fn await_signal() {
    (0..30).take_while(|_| !interrupted()).for_each(|_| std::thread::sleep(Duration::from_millis(10)));
}
