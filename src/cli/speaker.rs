//! `gmmvad speaker`, and its steps that read audio.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::destination::{Destination, OverwriteOption};
use super::mix::open_source_corpus;
use super::progress::Console;

use super::speaker_trials::{CompareArgs, ScoreArgs, run_compare, run_score};
use crate::audio::ReadOptions;
use crate::files::has_extension;
use crate::kaldi::ArkWriter;
use crate::labels::{SPEECH, list_label_files};
use crate::model::Model;
use crate::output::{FileType, OutputTarget, write_staged_directory};
use crate::speaker::{
    SpeakerData, SpeechSelection, System, SystemSettings, Vad, prepare_experiment,
};

pub const EXAMPLES: &str = "Examples:
  gmmvad speaker prepare corpus/ -o data/
  gmmvad speaker train data/train -o speakers.gmmvad
  gmmvad speaker extract data/enrol --system speakers.gmmvad -o enrol.ark
  gmmvad speaker extract data/test --system speakers.gmmvad --vad musan --seconds 3 -o test.ark
  gmmvad speaker score data/test/trials --system speakers.gmmvad --enrol enrol.ark \\
    --utt2spk data/enrol/utt2spk --test test.ark -o scores/musan/3.txt
  gmmvad speaker compare scores/energy/*.txt scores/musan/*.txt";

#[derive(clap::Subcommand)]
pub enum Step {
    /// Make data directories and trials from a corpus that names its speakers
    #[command(after_help = EXAMPLES)]
    Prepare {
        /// Class directories with a CREDITS.tsv, whose `group` column is the speaker
        corpus: PathBuf,
        /// A new or empty directory for train, enrol, test and test-noisy
        #[arg(long, short, value_name = "DIR")]
        output: PathBuf,
        #[command(flatten)]
        overwrite: OverwriteOption,
        /// The seed of the noise and music in test-noisy
        #[arg(long, default_value_t = 0, value_name = "N")]
        seed: u64,
    },
    /// Train a UBM, an i-vector extractor and PLDA on data with an utt2spk
    #[command(after_help = EXAMPLES)]
    Train {
        /// The system's file
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        overwrite: OverwriteOption,
        #[command(flatten)]
        settings: SystemSettings,
        #[command(flatten)]
        data: DataOptions,
    },
    /// Write the i-vector of each utterance that has speech
    #[command(after_help = EXAMPLES)]
    Extract {
        /// A file from `speaker train`
        #[arg(long, value_name = "FILE")]
        system: PathBuf,
        /// FILE.ark, which also writes FILE.scp
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        overwrite: OverwriteOption,
        #[command(flatten)]
        data: DataOptions,
    },
    /// Score a list of trials
    #[command(after_help = EXAMPLES)]
    Score(ScoreArgs),
    /// Tabulate the EER of files of scores, with intervals and relative improvement
    #[command(after_help = EXAMPLES)]
    Compare(CompareArgs),
}

#[derive(clap::Args)]
pub struct DataOptions {
    /// A Kaldi data directory, other audio, or a .ark of features whose frames are all speech
    data: PathBuf,
    /// The model that finds the speech: a file, or default, live, musan or energy [default: energy]
    #[arg(long, value_name = "NAME|FILE")]
    vad: Option<PathBuf>,
    /// Take the speech from another VAD's segments, in any label format
    #[arg(long, value_name = "PATH", conflicts_with = "vad")]
    segments: Option<PathBuf>,
    /// Use only the first seconds of each utterance's speech
    #[arg(long, default_value = "all", value_name = "S|all", value_parser = parse_seconds)]
    seconds: f64,
    #[command(flatten, next_help_heading = "Reading audio")]
    read: ReadOptions,
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds =
        if text.eq_ignore_ascii_case("all") { Some(f64::INFINITY) } else { text.parse().ok() };
    seconds.filter(|&seconds| seconds >= 0.01).ok_or("expected all, or at least 0.01 seconds")
}

impl DataOptions {
    fn open(
        self,
        other_input: Option<&Path>,
    ) -> anyhow::Result<(SpeakerData, SpeechSelection, Vec<PathBuf>)> {
        ensure!(
            !has_extension(&self.data, ["ark"]) || (self.vad.is_none() && self.segments.is_none()),
            "{}: a VAD needs audio, and this is an ark of features",
            self.data.display()
        );
        let data = SpeakerData::open(&self.data, self.read)?;
        let mut inputs = data.list_input_files();
        inputs.extend(other_input.map(PathBuf::from));
        let vad = if let Some(path) = &self.segments {
            inputs.extend(list_label_files(path)?);
            Vad::read(path)?
        } else {
            let name = self.vad.unwrap_or("energy".into());
            let model = Model::load(&name)?;
            model.decision().track(SPEECH).with_context(|| name.display().to_string())?;
            inputs.push(name);
            Vad::Model(model.into())
        };
        Ok((data, SpeechSelection { vad, seconds: self.seconds }, inputs))
    }
}

pub fn run(step: Step) -> anyhow::Result<()> {
    let console = Console::new();

    match step {
        Step::Prepare { corpus, output, overwrite, seed } => {
            let (corpus, guard) = open_source_corpus(&corpus, None, &output, &overwrite, &console)?;
            console.print_line(write_staged_directory(&output, &guard, &console, |directory| {
                anyhow::Ok(prepare_experiment(&corpus, directory, seed)?)
            })?);
            Ok(())
        }
        Step::Train { output, overwrite, settings, data } => {
            let (data, speech, protected) = data.open(None)?;
            let guard = overwrite.create_guard(protected);
            let mut out = Destination::open(Some(&output), FileType::Model, &guard)?;
            out.write_all(&System::train(&data, &speech, &settings, &console)?.to_bytes())?;
            out.finish()
        }
        Step::Extract { system, output, overwrite, data } => {
            let (data, speech, protected) = data.open(Some(&system))?;
            let guard = overwrite.create_guard(protected);
            OutputTarget::parse_kaldi_table(&output, &guard)?;
            ensure!(has_extension(&output, ["ark"]), "{}: expected a .ark file", output.display());
            let (system, mut ark) = (System::read(&system)?, ArkWriter::create(&output)?);
            system.extract_ivectors(&data, &speech, &console, |id, ivector| {
                Ok(ark.write_vector(id, ivector)?)
            })?;
            let (id_file, system_id) = system.get_id_file(&output);
            let mut out = Destination::open(Some(&id_file), FileType::Text, &guard)?;
            out.write_all(system_id.as_bytes())?;
            ark.finish()?;
            out.finish()
        }
        Step::Score(args) => run_score(args),
        Step::Compare(args) => run_compare(args),
    }
}
