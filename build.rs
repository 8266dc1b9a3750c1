//! Finds isl: through pkg-config, or else the copy that gcc itself depends on.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

const RUNTIME_LIBRARY: &str = "libisl.so.23";

/// The folder in which the C compiler finds isl's run-time library.
fn runtime_folder() -> Option<PathBuf> {
    let compiler = std::env::var("CC").unwrap_or_else(|_| "cc".into());
    let query = format!("-print-file-name={RUNTIME_LIBRARY}");
    let answer = Command::new(compiler).arg(query).output().ok()?;
    let file = PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim());
    (file.is_absolute() && file.exists()).then(|| file.parent().map(PathBuf::from))?
}

fn main() -> ExitCode {
    println!("cargo:rerun-if-changed=build.rs");
    if pkg_config::Config::new().atleast_version("0.23").probe("isl").is_ok() {
        return ExitCode::SUCCESS;
    }
    let Some(folder) = runtime_folder() else {
        eprintln!("polyseek needs isl 0.23 or later, and GMP.");
        eprintln!("Install libisl-dev (Debian, Ubuntu) or isl-devel (Fedora), then build again.");
        return ExitCode::FAILURE;
    };
    println!("cargo:rustc-link-search=native={}", folder.display());
    println!("cargo:rustc-link-lib=dylib:+verbatim={RUNTIME_LIBRARY}");
    ExitCode::SUCCESS
}
