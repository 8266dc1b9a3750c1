//! What an MPI launcher, such as `mpirun`, has put into this process's environment.

use std::process::Command;

/// How the variables begin with which a rank finds its job: those of PMI, PMIx and Open MPI.
const JOB_PREFIXES: [&str; 8] =
    ["PMI_", "PMIX_", "OMPI_COMM_", "OMPI_APP_", "OMPI_MCA_ess", "OMPI_MCA_orte_", "OMPI_MCA_prte_", "OMPI_MCA_pmix"];

/// The number of ranks in the job of which this process is one.
pub fn mpi_ranks() -> Option<usize> {
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}

/// Makes the command's program an MPI job of its own. A rank may join its job only once, and a job ends with a rank that
/// is killed, so programs that are run many times cannot be this process's rank.
pub fn leave_mpi_job(command: &mut Command) {
    let names = std::env::vars_os().map(|(name, _)| name).filter(|_| mpi_ranks().is_some());
    for name in names.filter(|name| JOB_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))) {
        command.env_remove(name);
    }
}
