//! Shards and their merge, started by hand and by a real Slurm.

#[path = "../common/mod.rs"]
mod common;
mod sbatch;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use common::{Ran, SMALL, Scratch, has, matmult, repository, tests_everything, wait_until};
use serde_json::json;

#[test]
fn shards_merge_into_the_whole_search() {
    let scratch = matmult();
    let shard = |index| {
        scratch.polyseek(&format!("{SMALL} --strategy exhaustive --shard {index}/3 --out s/shard-{index}")).ok()
    };
    shard(0);
    shard(2);
    let ran = scratch.polyseek("merge s/shard-0 s/shard-2 --out s --json");
    assert!(ran.err.contains("warning: missing shards: 1"), "{}", ran.err);
    assert_eq!(ran.json()["missing_shards"], json!([1]));

    shard(1);
    assert_eq!(scratch.polyseek("merge s --out s -o fast.c --json").json()["stopped"], "finished");
    scratch.polyseek(&format!("{SMALL} --strategy exhaustive --out whole")).ok();
    assert_eq!(scratch.column("s", "schedule"), scratch.column("whole", "schedule"));
    assert_eq!(scratch.polyseek("apply k.c --recipe s/best.recipe").ok(), scratch.read("fast.c"));
    assert_eq!(scratch.summary("s")["command"], scratch.summary("whole")["command"]);
    scratch.polyseek("merge s --out s -o k.c").refused(&["would overwrite the input"]);

    let mut summary = scratch.summary("s/shard-1");
    summary["cpu"] = "another".into();
    scratch.write("s/shard-1/summary.json", summary.to_string());
    scratch.polyseek("merge s --out s").refused(&["another cpu", "--mix-machines"]);
    assert!(scratch.polyseek("merge s --out s --mix-machines").err.contains("cannot be compared"));
    assert!(scratch.read("s/report.html").contains("cannot be compared"));
}

#[test]
fn the_shards_of_a_tuning_start_from_different_candidates() {
    let scratch = matmult();
    let firsts = [0, 1].map(|index| {
        scratch
            .polyseek(&format!("tune k.c --param n=40 --cflags=-O0 --max-candidates 1 --shard {index}/2 --out {index}"))
            .ok();
        scratch.column(&index.to_string(), "schedule")
    });
    assert_ne!(firsts[0], firsts[1]);
    scratch.polyseek("merge 0 1 --out all").ok();
    assert_eq!(scratch.column("all", "schedule"), firsts.concat());
}

/// It stops when its standard input closes.
struct Cluster<'a> {
    scratch: &'a Scratch,
    keeper: Child,
    configuration: String,
}

impl Cluster<'_> {
    fn start(scratch: &Scratch) -> Cluster<'_> {
        let mut command = scratch.command(repository("tests/slurm/with-cluster"));
        command.args(["sh", "-c", "echo \"$SLURM_CONF\"; cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut keeper = command.spawn().unwrap();
        let configuration = BufReader::new(keeper.stdout.take().unwrap()).lines().next().expect("no cluster").unwrap();
        Cluster { scratch, keeper, configuration }
    }

    fn run(&self, program: &str, words: &[&str]) -> Ran {
        Scratch::finish(self.scratch.command(program).args(words).env("SLURM_CONF", &self.configuration))
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        _ = self.keeper.wait();
    }
}

/// Hangs in the first life of shard 0, once that has written a row.
const STALLING_COMPILER: &str = r#"#!/bin/sh
if [ "$SLURM_ARRAY_TASK_ID" = 0 ] && [ -z "$SLURM_RESTART_COUNT" ] && grep -qs '^1,' ./*/shard-0/results.csv; then
    touch stalled
    exec sleep 600
fi
exec cc "$@"
"#;

#[test]
fn a_job_array_survives_a_requeue_and_merges_to_the_local_run() {
    // A cluster takes many seconds to start and to requeue a job.
    if !(tests_everything() && ["/usr/sbin/slurmd", "/usr/sbin/slurmctld", "/usr/sbin/munged"].into_iter().all(has)) {
        return;
    }
    let scratch = matmult();
    let out = "a %j 'run' $(touch x)\n#SBATCH --hold";
    scratch.write("stalling", STALLING_COMPILER);
    std::fs::set_permissions(scratch.path("stalling"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let cluster = Cluster::start(&scratch);
    let search = "explore k.c --param n=6 --cflags=-O0 --repeats 1 --strategy exhaustive";
    let submit = |options: &str| {
        let more = [
            "--cc",
            "./stalling",
            "--arg",
            "`touch x`; $HOME",
            "--slurm",
            "4",
            "--sbatch",
            options,
            "--out",
            out,
            "-o",
            "fast.c",
            "--json",
        ];
        cluster.run(env!("CARGO_BIN_EXE_polyseek"), &search.split(' ').chain(more).collect::<Vec<_>>())
    };
    submit("--partition=absent").refused(&["sbatch did not take the shard job", "partition"]);
    submit("--test-only").refused(&["to start at", "submit nothing"]);
    let jobs = submit("--time=10 -Q --comment 'passed through'").json();
    let first = format!("{}_0", jobs["array_job"].as_str().unwrap());

    wait_until("shard 0 stalls", || scratch.path("stalled").exists());
    assert!(cluster.run("scontrol", &["show", "job", &first]).ok().contains("Comment=passed through"));
    let before = scratch.read(&format!("{out}/shard-0/results.csv"));
    cluster.run("scontrol", &["requeue", &first]).ok();
    // Slurm holds a requeued job back for some seconds, which the local run can use.
    scratch.polyseek(&format!("{search} --out local")).ok();
    wait_until("the queue is empty", || cluster.run("squeue", &["--noheader"]).ok().is_empty());

    assert!(scratch.read(&format!("{out}/slurm/shard-0.log")).contains("going on from"));
    assert!(scratch.read(&format!("{out}/shard-0/results.csv")).starts_with(&before));
    let summary = scratch.summary(out);
    assert_eq!(
        json!([summary["stopped"], summary["missing_shards"], summary["arguments"]]),
        json!(["finished", [], ["`touch x`; $HOME"]])
    );
    assert_eq!((scratch.rows(out).len(), scratch.column(out, "schedule")), (912, scratch.column("local", "schedule")));
    assert!(scratch.column(out, "status").iter().all(|status| status == "ok" || status == "same"));
    assert!(scratch.read("fast.c") == scratch.read(&format!("{out}/best.c")) && !scratch.path("x").exists());
}
