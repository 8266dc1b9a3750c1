//! The running program that holds the data, and the children that it forks. See `runtime.c`.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::Setup;
use super::build::{Compiled, unstartable};
use crate::diagnostic::{Error, Result};
use crate::os;

/// How often a wait looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(100);

/// Why a child gave no answer.
#[derive(Debug)]
pub enum Silence {
    TimedOut,
    /// With how it ended.
    Died(String),
}

pub type Reply<T> = std::result::Result<T, Silence>;

pub struct Host {
    process: Child,
    channel: BufReader<UnixStream>,
    log: PathBuf,
    threads: usize,
    /// The child that is alive, if one is.
    pub child: Option<u32>,
}

impl Host {
    /// Starts `program`. What it prints to stderr goes to `log`.
    pub fn start(program: &Path, log: PathBuf, setup: &Setup) -> Result<Host> {
        let (ours, theirs) = UnixStream::pair().map_err(unstartable)?;
        let mut command = Command::new(program);
        command
            .args(&setup.arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log).map_err(unstartable)?)
            .process_group(0);
        command
            .env("POLYSEEK_FD", theirs.as_raw_fd().to_string())
            .env("POLYSEEK_ENTRY", setup.entry.to_string())
            .env("OMP_NUM_THREADS", setup.threads.to_string());
        os::pass_descriptor(&mut command, theirs.as_raw_fd());
        Ok(Host {
            process: command.spawn().map_err(unstartable)?,
            channel: BufReader::new(ours),
            log,
            threads: setup.threads,
            child: None,
        })
    }

    /// The error for a program that ended while it was needed.
    fn ended(&mut self) -> Error {
        os::kill(self.process.id(), true);
        os::await_signal();
        let status = self.process.wait().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        Error::refused(format!("the program ended ({status}) without reaching the region{}", self.complaints())).remedy(
            "give it its arguments with --arg, or pass --param NAME=VALUE for each size to time on generated data",
        )
    }

    /// The end of what the program has written to stderr.
    pub fn complaints(&self) -> String {
        let text = String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned();
        text.lines()
            .rev()
            .take(4)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .map(|line| format!("\n  {line:.200}"))
            .collect()
    }

    /// The next line that is not empty, or `None` after `limit` or, if `interruptible`, at Ctrl-C.
    fn line(&mut self, limit: Duration, interruptible: bool) -> Result<Option<String>> {
        let (start, mut line) = (Instant::now(), String::new());
        while let Some(left) =
            limit.checked_sub(start.elapsed()).filter(|left| !(left.is_zero() || (interruptible && os::interrupted())))
        {
            _ = self.channel.get_ref().set_read_timeout(Some(left.min(POLL)));
            match self.channel.read_line(&mut line) {
                Ok(1..) if line.trim().is_empty() => line.clear(),
                Ok(1..) => return Ok(Some(line.trim().to_owned())),
                Err(cause)
                    if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {
                }
                _ => return Err(self.ended()),
            }
        }
        Ok(None)
    }

    /// The next reply, without its first word. A child that takes longer than `limit` is killed.
    pub fn receive(&mut self, limit: Duration) -> Result<Reply<(String, String)>> {
        let Some(line) = self.line(limit, true)? else {
            if let Some(child) = self.child.take() {
                os::kill(child, false);
                self.await_exit()?;
            }
            return Ok(Err(Silence::TimedOut));
        };
        let (word, rest) = line.split_once(' ').unwrap_or((&line, ""));
        if word == "exit" {
            self.child = None;
            let status = ExitStatus::from_raw(rest.parse().unwrap_or(-1));
            if [libc::SIGTERM, libc::SIGKILL].map(Some).contains(&status.signal()) {
                os::await_signal();
            }
            return Ok(Err(Silence::Died(status.to_string())));
        }
        Ok(Ok((word.to_owned(), rest.to_owned())))
    }

    fn await_exit(&mut self) -> Result<()> {
        while !self.line(Duration::MAX, false)?.is_some_and(|line| line.starts_with("exit")) {}
        Ok(())
    }

    fn send(&mut self, request: &str) -> Result<()> {
        self.channel.get_mut().write_all(format!("{request}\n").as_bytes()).map_err(|_| self.ended())
    }

    pub fn ask(&mut self, request: &str, limit: Duration) -> Result<Reply<(String, String)>> {
        self.send(request)?;
        self.receive(limit)
    }

    /// Forks a child that holds `function`, in place of any earlier child.
    pub fn load(&mut self, function: &Compiled) -> Result<Reply<u32>> {
        self.dismiss()?;
        let reply = self
            .ask(&format!("load {} {} {}", self.threads, function.symbol, function.library.display()), Duration::MAX)?;
        self.child = reply.as_ref().ok().and_then(|reply| reply.1.parse().ok());
        Ok(reply.map(|_| self.child.unwrap_or(0)))
    }

    pub fn dismiss(&mut self) -> Result<()> {
        if self.child.take().is_some() {
            self.send("quit")?;
            self.await_exit()?;
        }
        Ok(())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            os::kill(self.process.id(), true);
            _ = self.process.wait();
        }
    }
}
