//! `--slurm`: a search as a job array of shards, and their merge as a job that waits for it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;

use super::input::words;
use super::options::Measuring;
use super::{Line, Streams};
use crate::diagnostic::{Error, Result};
use crate::record::{self, Summary, write_whole};
use crate::search::Observer;
use crate::session::{self, Job, Loaded, Settings};

const INDEX: &str = "\"$SLURM_ARRAY_TASK_ID\"";

/// Words that a shell takes as they are.
fn quoted(words: &[&OsStr]) -> Result<Vec<u8>> {
    shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))
        .map_err(|cause| Error::refused(format!("cannot write a batch script: {cause}")))
}

/// A script that runs polyseek in this folder, with `arguments` and then the shell's own text `rest`. sbatch reads
/// no directive after the first command, so a user's text cannot become one.
fn script(arguments: &[OsString], rest: &[u8]) -> Result<Vec<u8>> {
    let unknown = |cause| Error::failed(format!("cannot tell where polyseek is running: {cause}"));
    let (here, program) = (std::env::current_dir().map_err(unknown)?, std::env::current_exe().map_err(unknown)?);
    let command: Vec<_> = [program.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str)).collect();
    Ok([
        &b"#!/bin/sh\ncd "[..],
        &quoted(&[here.as_os_str()])?[..],
        b" || exit 1\nexec ",
        &quoted(&command)?,
        rest,
        b"\n",
    ]
    .concat())
}

/// `options` without those that have this short or long name. With `has_value`, their values go too.
fn without(options: &[String], [short, long]: [&str; 2], has_value: bool) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), options.iter());
    while let Some(word) = words.next() {
        if word == short || word == long {
            has_value.then(|| words.next());
        } else if !(has_value && word.starts_with(short) || word.starts_with(&format!("{long}="))) {
            kept.push(word.clone());
        }
    }
    kept
}

/// The option that puts a job's log in `folder`. Slurm expands `%` in the whole path, the working folder included.
/// A backslash anywhere in it turns that off and is dropped, so no option can name such a folder.
fn log_option(folder: &Path, pattern: &str) -> Result<OsString> {
    let path = folder.as_os_str().as_bytes();
    if path.contains(&b'\\') {
        return Err(Error::refused(format!("Slurm cannot write logs in {}, which has a backslash", folder.display()))
            .remedy("pass another --out"));
    }
    let escaped = path.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]);
    Ok(OsStr::from_bytes(&[b"--output=", &escaped[..], b"/", pattern.as_bytes()].concat()).into())
}

/// Submits the script `NAME.sh` of `folder`, and returns the job's number. A later option overrides an earlier one.
fn sbatch(folder: &Path, name: &str, log: &OsStr, options: &[String], streams: &mut Streams) -> Result<String> {
    let mut command = Command::new("sbatch");
    command.args(["--parsable", "--requeue", "--open-mode=append", "--nodes=1", "--ntasks=1", "--chdir"]).arg(folder);
    command.arg(format!("--job-name=polyseek-{name}")).arg(log).args(options).arg(folder.join(format!("{name}.sh")));
    let ran = command.stdin(Stdio::null()).output().map_err(|cause| {
        Error::refused(format!("cannot run sbatch: {cause}"))
            .remedy("run this on a login node of the cluster, or start each --shard I/N yourself")
    })?;
    let (answer, complaint) = (String::from_utf8_lossy(&ran.stdout), String::from_utf8_lossy(&ran.stderr));
    let is_number = |word: &&str| word.parse::<u64>().is_ok();
    let Some(number) = answer.lines().filter_map(|line| line.trim().split(';').next()).rfind(is_number) else {
        return Err(Error::refused(format!("sbatch did not take the {name} job:\n{}", complaint.trim_end()))
            .remedy("check the options of --sbatch, such as the partition and the account"));
    };
    complaint.lines().for_each(|line| streams.note(line));
    Ok(number.to_owned())
}

/// Refuses a folder that the shards or their merge would refuse only after their wait in the queue.
fn ensure_free(out: &Path, count: usize) -> Result<()> {
    for folder in record::shards_in(out).into_iter().chain([out.to_owned()]) {
        let is_other =
            |stored: &Summary| if folder == out { stored.merged.is_empty() } else { stored.shard()[1] != count };
        if Summary::read(&folder)?.as_ref().is_some_and(is_other) {
            return Err(Error::refused(format!(
                "{} holds a run that is not split into {count} shards",
                folder.display()
            ))
            .remedy("pass another --out, or delete the folder"));
        }
    }
    Ok(())
}

pub fn submit(
    loaded: &Loaded,
    (measuring, settings): (&Measuring, &Settings),
    job: &Job,
    line: &Line,
    streams: &mut Streams,
) -> Result<()> {
    let (stem, count) = (loaded.program.source.path.file_stem().unwrap_or_default().display(), settings.shard.count);
    let unused =
        || record::usual_folders(&format!("{stem}-{}", job.name)).find(|path| path.symlink_metadata().is_err());
    let out: PathBuf = settings.out.clone().or_else(unused).unwrap_or_default();
    session::ensure_writable(loaded, settings, &out)?;
    ensure_free(&out, count)?;
    let own = measuring.sbatch.iter().map(|text| words("--sbatch", text)).collect::<Result<Vec<_>>>()?.concat();

    let whole = std::path::absolute(&out).map_err(|cause| Error::unwritable(&out, cause))?;
    let (folder, stem) = (whole.join("slurm"), quoted(&[record::shard_folder(&whole, "").as_os_str()])?);
    let shard = [format!(" --shard {INDEX}/{count} --out ").as_bytes(), &stem, INDEX.as_bytes()].concat();
    let mut merge = vec!["merge".into(), whole.clone().into(), "--out".into(), whole.into()];
    merge.extend(settings.output.iter().flat_map(|output| ["-o".into(), Path::new(".").join(output).into()]));
    let (shard_log, merge_log) = (log_option(&folder, "shard-%a.log")?, log_option(&folder, "merge.log")?);
    std::fs::create_dir_all(&folder).map_err(|cause| Error::unwritable(&folder, cause))?;
    write_whole(&folder.join("shard.sh"), &script(&line.search(), &shard)?)?;
    write_whole(&folder.join("merge.sh"), &script(&merge, b"")?)?;

    // Other jobs on a node would disturb the timings.
    let may_share = without(&own, ["-s", "--oversubscribe"], false) != own;
    let mut options = vec![format!("--array=0-{}", count - 1), format!("--cpus-per-task={}", job.threads)];
    options.extend((!may_share).then(|| "--exclusive".into()));
    options.extend(without(&own, ["-W", "--wait"], false));
    let array = sbatch(&folder, "shard", &shard_log, &options, streams)?;
    // After any end, so that a shard that fails is reported as missing.
    let options = [without(&own, ["-a", "--array"], true), vec![format!("--dependency=afterany:{array}")]].concat();
    let merged = sbatch(&folder, "merge", &merge_log, &options, streams).map_err(|error| {
        error.remedy(format!("the shards run as job {array}; afterwards run {}/merge.sh with sh", folder.display()))
    })?;
    let name = out.display().to_string();
    match measuring.json {
        true => streams.print_json(&json!({"folder": name, "shards": count, "array_job": array, "merge_job": merged})),
        false => streams.print(format!(
            "submitted {} as job {array}, and their merge into {name} as job {merged}\nthe logs are in {name}/slurm\n",
            crate::report::count(count, "shard")
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_no_pattern() {
        assert_eq!(log_option(Path::new("/a%j/%"), "s-%a").unwrap(), "--output=/a%%j/%%/s-%a");
        assert!(log_option(Path::new("/a\\b"), "s").is_err());
    }

    #[test]
    fn an_option_is_taken_out_in_every_spelling() {
        let options = words("", "-a 1 -a2 --array 3 --array=4%2 --account x -A y --wait-all-nodes=1 -W").unwrap();
        assert_eq!(without(&options, ["-a", "--array"], true).join(" "), "--account x -A y --wait-all-nodes=1 -W");
        assert_eq!(without(&options[6..], ["-W", "--wait"], false).join(" "), "--account x -A y --wait-all-nodes=1");
    }
}
