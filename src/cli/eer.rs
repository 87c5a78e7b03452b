//! `gmmvad eer`: the equal error rate of a list of trials.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;

use super::progress::Console;
use crate::eval::Roc;
use crate::labels;

pub const EXAMPLES: &str = "Examples:
  gmmvad eer scores.txt
  printf '0.9 target\\n0.2 nontarget\\n' | gmmvad eer -";

#[derive(clap::Args)]
pub struct Args {
    /// Lines of `score target` and `score nontarget`, as for Kaldi's compute-eer; - is standard input
    scores: PathBuf,
    /// Print JSON with the rate (0 to 1), its threshold, the ROC AUC and the numbers of trials
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let trials = labels::read_trials(&args.scores)?;
    let roc = Roc::from_trials(&trials).with_context(|| args.scores.display().to_string())?;
    let (eer, target_count, nontarget_count) =
        (roc.compute_eer(), trials.targets.len(), trials.nontargets.len());
    let mut writer = io::stdout().lock();
    if args.json {
        let metrics = serde_json::json!({
            "eer": eer.rate, "threshold": f64::from(eer.threshold), "auc": roc.compute_auc(), "targets": target_count, "nontargets": nontarget_count,
        });
        return Ok(writeln!(writer, "{metrics:#}")?);
    }
    writeln!(writer, "{:.4}", 100.0 * eer.rate)?;
    Console::new().print_line(format_args!(
        "EER in percent, at the threshold {}, of {target_count} targets and {nontarget_count} non-targets",
        eer.threshold
    ));
    Ok(())
}
