//! The options of `train` and `sweep` for long runs: a work directory, and jobs.

use std::path::PathBuf;

use anyhow::Context;

use crate::train::{Jobs, Trainer, Workspace};

#[derive(clap::Args)]
pub struct WorkOptions {
    /// Cache features and save each iteration here, so that a later run goes on from them
    #[arg(long, value_name = "DIR")]
    pub work: Option<PathBuf>,
    /// Run features and EM as job arrays through a launcher that works as Kaldi's run.pl does,
    /// such as "recipes/common/jobs.sh slurm"
    #[arg(long, value_name = "LAUNCHER", requires = "work")]
    cmd: Option<String>,
    /// The jobs in each of --cmd's arrays
    #[arg(long, value_name = "N", default_value_t = 8, requires = "cmd")]
    nj: u16,
}

impl WorkOptions {
    pub fn apply<'a>(&self, trainer: Trainer<'a>) -> anyhow::Result<Trainer<'a>> {
        let Some(directory) = &self.work else { return Ok(trainer) };
        let jobs = self.cmd.clone().map(|launcher| {
            let program = std::env::current_exe().context("finding gmmvad for the jobs")?;
            anyhow::Ok(Jobs { launcher, program, count: self.nj })
        });
        Ok(trainer.with_workspace(Workspace::open(directory, jobs.transpose()?)?)?)
    }
}
