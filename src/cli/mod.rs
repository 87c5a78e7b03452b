//! The command line: each subcommand parses, calls the library and prints.

mod batch;
#[cfg(all(feature = "openblas", target_os = "linux"))]
mod blas_threads;
mod classify;
mod cluster;
mod cross_validate;
mod destination;
mod detect;
mod eer;
mod eval;
mod eval_options;
mod export;
mod extract;
mod features;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod import;
mod info;
mod join;
mod labelled;
mod labels;
mod labels_options;
mod labels_output;
mod mix;
mod options;
mod plot;
mod progress;
mod recording_output;
mod report;
mod shard;
mod speaker;
mod speaker_trials;
mod sweep;
mod sweep_tables;
mod tag;
mod train;
mod tune;
mod work;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser, Subcommand};

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let (blas, vectors) =
        (crate::train::em::get_linear_algebra_name(), crate::get_vector_instructions());
    format!("{}\nlinear algebra: {blas}\nvector instructions: {vectors}", env!("CARGO_PKG_VERSION"))
});

const EXAMPLES: &str = "Examples:
  gmmvad detect call.mp3
  gmmvad train corpus/ -o vad.gmmvad && gmmvad detect recordings/ --model vad.gmmvad
  gmmvad help detect";

#[derive(Parser)]
#[command(name = "gmmvad", about, version = VERSION.as_str(), after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The number of worker threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Find the segments of speech, music or a model's other tracks
    #[command(after_help = detect::EXAMPLES)]
    Detect(detect::Args),
    /// Write the speech, or another track, as audio
    #[command(after_help = extract::EXAMPLES)]
    Extract(extract::Args),
    /// Draw a recording's spectrogram with its scores and segments
    #[command(after_help = plot::EXAMPLES)]
    Plot(plot::Args),
    /// Give each recording one class, by a majority vote of its frames
    #[command(after_help = classify::EXAMPLES)]
    Classify(classify::Args),
    /// List the tags of each second or of each clip, with their probabilities
    #[command(after_help = tag::EXAMPLES)]
    Tag(tag::Args),
    /// Find recurring kinds of sound and their edges, without labels
    #[command(after_help = cluster::EXAMPLES)]
    Cluster(cluster::Args),
    /// Write features as .npy or as Kaldi ark and scp
    #[command(after_help = features::EXAMPLES)]
    Features(features::Args),
    /// Train a model on labelled audio or on a corpus
    #[command(after_help = train::EXAMPLES)]
    Train(train::Args),
    /// Train with each fold held out in turn, and score the held-out audio
    #[command(after_help = cross_validate::EXAMPLES)]
    CrossValidate(cross_validate::Args),
    /// Measure the EER of speech against music at several K
    #[command(after_help = sweep::EXAMPLES)]
    Sweep(sweep::Args),
    /// Do one part of training, as the jobs of `train --cmd` do
    #[command(subcommand, after_help = shard::EXAMPLES)]
    Shard(shard::Step),
    /// Find the priors and thresholds that suit a labelled set
    #[command(after_help = tune::EXAMPLES)]
    Tune(tune::Args),
    /// Score segments and frame scores against reference labels
    #[command(after_help = eval::EXAMPLES)]
    Eval(eval::Args),
    /// Compute the equal error rate of scored trials, in percent
    #[command(after_help = eer::EXAMPLES)]
    Eer(eer::Args),
    /// Convert, summarise and cross-check label files
    #[command(after_help = labels::EXAMPLES)]
    Labels(labels::Args),
    /// Write one self-contained HTML page of an evaluation, of sweeps, or of both
    #[command(after_help = report::EXAMPLES)]
    Report(report::Args),
    /// Mix seeded, labelled scenes of speech in noise and over music
    #[command(after_help = mix::EXAMPLES)]
    Mix(mix::Args),
    /// Join a corpus's clips into labelled test recordings
    #[command(after_help = join::EXAMPLES)]
    Join(join::Args),
    /// Verify speakers with i-vectors and PLDA, to measure what a VAD is worth
    #[command(subcommand, after_help = speaker::EXAMPLES)]
    Speaker(speaker::Step),
    /// Show a model's or a preset's settings
    #[command(after_help = info::EXAMPLES)]
    Info(info::Args),
    /// Make a model from Kaldi's .ubm files
    #[command(after_help = import::EXAMPLES)]
    Import(import::Args),
    /// Write a model's mixtures as Kaldi's .ubm files
    #[command(after_help = export::EXAMPLES)]
    Export(export::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(gmmvad completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(Cli { command, threads }: Cli) -> anyhow::Result<()> {
    if let Some(threads) = threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.into())
            .use_current_thread()
            .build_global()?;
    }
    match command {
        Command::Detect(args) => detect::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Plot(args) => plot::run(args),
        Command::Classify(args) => classify::run(args),
        Command::Tag(args) => tag::run(args),
        Command::Cluster(args) => cluster::run(args),
        Command::CrossValidate(args) => cross_validate::run(args),
        Command::Features(args) => features::run(args),
        Command::Train(args) => train::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Shard(step) => shard::run(step),
        Command::Tune(args) => tune::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Eer(args) => eer::run(args),
        Command::Labels(args) => labels::run(args),
        Command::Report(args) => report::run(args),
        Command::Mix(args) => mix::run(args),
        Command::Join(args) => join::run(args),
        Command::Speaker(step) => speaker::run(step),
        Command::Info(args) => info::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Completions { shell } => {
            // The generator panics if its writer fails, so it gets one that cannot.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut build_command(), "gmmvad", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

/// Returns the definition of every subcommand and option.
pub fn build_command() -> clap::Command {
    Cli::command()
}

/// Runs the command that the process was given, and returns its exit status.
pub fn main() -> ExitCode {
    #[cfg(all(feature = "openblas", target_os = "linux"))]
    blas_threads::stop_blas_threads();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::raise_malloc_thresholds();
    #[cfg(unix)]
    {
        crate::files::enable_signal_cleanup();
        crate::files::raise_open_file_limit();
    }
    crate::simd::apply_environment();
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "error: {error:#}").ok();
            ExitCode::FAILURE
        }
    }
}

/// Whether the reader of an output, such as `head`, has exited. That is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
