//! `gmmvad detect`

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, ensure};

use super::batch::AudioInputs;
use super::destination::Destination;
use super::options::ModelOptions;
use super::progress::Console;
use super::recording_output::hash_settings;
use crate::audio::{Input, is_data_directory};
use crate::decide::{Event, Listener};
use crate::detect::AudioResult;
use crate::features::FrameSettings;
use crate::files::AtomicFile;
use crate::kaldi::{ArkWriter, VadFrames};
use crate::labels::{ChannelId, Format, ScoreWriter, Segment, Writer};
use crate::model::Model;
use crate::output::{
    FileType, OutputDirectory, OutputKind, OutputTarget, check_distinct_paths, infer_label_format,
};
use crate::{Diagnostic, Reporter};

pub const EXAMPLES: &str = "Examples:
  gmmvad detect call.mp3
  gmmvad detect recordings/ --keep speech --max-segment 30 -o speech.csv
  gmmvad detect recordings/ --format textgrid -o grids/
  gmmvad detect data/wav.scp -o segmented/segments
  gmmvad detect data/ --vad data/vad.scp --snip-edges true --sample-rate 8000
  gmmvad detect talk.wav --model musan --priors speech=0.75,music=0.07,noise=0.18
  arecord -f S16_LE -r 16000 | gmmvad detect -";

#[derive(clap::Args)]
pub struct Args {
    /// How the segments are written [default: as the output's name says, or else csv]
    #[arg(long, short, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// A file for all segments, or DIR/ for a file each [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The tracks to report [default: all; speech alone in Kaldi's formats]
    #[arg(long, value_delimiter = ',', value_name = "TRACK")]
    keep: Vec<String>,
    /// Also write each recording's frame probabilities, as DIR/<id>.csv
    #[arg(long, value_name = "DIR")]
    scores: Option<PathBuf>,
    /// Also write frame decisions for Kaldi, as FILE.ark and FILE.scp
    #[arg(long, value_name = "FILE")]
    vad: Option<PathBuf>,
    /// Kaldi's --snip-edges, for the frames of --vad and of the energy model [default: false]
    #[arg(long, action = clap::ArgAction::Set, value_name = "BOOL")]
    snip_edges: Option<bool>,
    /// Kaldi's --sample-frequency, for the frames of --vad and of the energy model
    /// [default: 16000; energy keeps a recording's lower rate]
    #[arg(long, value_name = "HZ")]
    sample_rate: Option<u32>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    inputs: AudioInputs,
}

pub fn run(mut args: Args) -> anyhow::Result<()> {
    if let Some(output) = &args.output {
        args.inputs.ignore_segments_at(output);
    }
    let (model, vad_frames) = args.load_model()?;
    let (decision, shift) = (model.decision(), model.get_frame_shift());
    let (track_names, format) = (decision.get_track_names(), args.select_format());
    let requested_tracks =
        args.keep.iter().map(|name| Ok(track_names[decision.track(name)?].clone()));
    let requested_tracks = requested_tracks.collect::<anyhow::Result<Vec<String>>>()?;
    let speech_tracks =
        decision.track("speech").map_or(&track_names[..1], |track| &track_names[track..=track]);
    let kaldi_tracks = if requested_tracks.is_empty() { speech_tracks } else { &requested_tracks };
    let kept_tracks = if requested_tracks.is_empty() && format != Format::Segments {
        &track_names
    } else {
        kaldi_tracks
    };

    let batch = args.inputs.collect_batch()?;
    let has_side_files = args.scores.is_some() || args.vad.is_some();
    let guard = batch.create_guard(&[&args.model.model]);
    if let Some(path) = &args.vad {
        let table_paths = OutputTarget::parse_kaldi_table(path, &guard)?;
        check_distinct_paths(args.output.iter().cloned().chain(table_paths))?;
    }
    if let (Some(output), Some(vad)) = (&args.output, &args.vad)
        && output.ends_with("segments")
        && output.parent() == vad.parent()
        && output.parent().is_some_and(is_data_directory)
    {
        Console::new().report(&Diagnostic::warning(format!(
            "--vad is keyed by the inputs, not by the utterances in {}; for those, run detect --vad on its directory",
            output.display()
        )));
    }
    let needs_directory = batch.inputs.len() > 1 && !format.supports_multiple_recordings();
    let file_type = FileType::Labels(format);
    let target = OutputTarget::parse(args.output.as_deref(), file_type, needs_directory, &guard)?;
    let open_directory = |path: &Path, content, extension| {
        let settings = hash_settings(Some(&model), &(kept_tracks, &args.inputs.read));
        let kind = OutputKind::new(content, extension, settings);
        OutputDirectory::open(path, kind, &batch.inputs, &guard, &Console::new())
    };
    let segment_directory = match &target {
        OutputTarget::Directory(path) => {
            Some(open_directory(path, "segments", format.get_extension())?)
        }
        OutputTarget::Stdout | OutputTarget::File(_) => None,
    };
    let score_directory =
        args.scores.as_deref().map(|path| open_directory(path, "scores", "csv")).transpose()?;
    if let Some(scores) = &score_directory {
        let recording_paths = segment_directory
            .iter()
            .chain([scores])
            .flat_map(|directory| batch.inputs.iter().map(|input| directory.get_path(&input.id)));
        check_distinct_paths(recording_paths.chain(target.get_file_path().map(PathBuf::from)))?;
    }
    let is_live =
        matches!(&batch.inputs[..], [only] if !only.source.get_path().is_some_and(Path::is_file));
    let channel = ChannelId::from_index(args.inputs.read.channel.unwrap_or(0));
    let open_shared_writer = || {
        let out = Destination::open_target(&target, &guard)?;
        // An endless stream ends only when the reader of its output exits.
        let out = if has_side_files && !is_live { out.ignore_broken_pipe() } else { out };
        anyhow::Ok(Mutex::new(Writer::new(out, format).with_channel(channel.clone())))
    };
    let shared_writer = segment_directory.is_none().then(open_shared_writer).transpose()?;
    let mut vad = args.vad.as_deref().map(ArkWriter::create).transpose()?;

    let detect = |input: &Input| {
        let scores = score_directory.as_ref().map(|directory| {
            AtomicFile::create(&directory.get_path(&input.id)).map(Destination::File)
        });
        let mut collector = Collector {
            input,
            live_writer: shared_writer.as_ref().filter(|_| is_live && format.is_line_based()),
            kept_tracks,
            vad_tracks: if args.vad.is_some() { kaldi_tracks } else { &[] },
            scores: scores.transpose()?.map(|out| ScoreWriter::new(out, &track_names, shift)),
            collected: CollectedSegments::default(),
            write_result: Ok(()),
        };
        let audio_result = model.detect_source(&input.source, &args.inputs.read, &mut collector)?;
        let Collector { scores, mut collected, write_result, .. } = collector;
        write_result?;
        if let Some(directory) = &score_directory
            && let Some(Destination::File(file)) = scores.map(ScoreWriter::finish).transpose()?
        {
            directory.submit_file(&input.id, file)?;
        }
        collected.segments.sort_by(|a, b| a.start.total_cmp(&b.start));
        if let Some(directory) = &segment_directory {
            directory.write_file(&input.id, |file| {
                let mut writer = Writer::new(file, format).with_channel(channel.clone());
                writer.write(&input.id, audio_result.duration, &collected.segments)?;
                writer.finish().map(drop)
            })?;
        }
        Ok(audio_result.map(|()| collected))
    };
    let summary = batch.process_inputs(4096, detect, |input, audio_result| {
        let AudioResult { value: collected, duration, .. } = audio_result;
        if let Some(vad) = &mut vad {
            let decisions = vad_frames.compute_decisions(&collected.vad_segments, duration);
            vad.write_vector(&input.id, &decisions)?;
        }
        // Kaldi's segments are sorted across all recordings, so they wait for the end.
        let flush = format != Format::Segments;
        let write = |writer| write_shared(writer, input, duration, &collected.segments, flush);
        Ok(shared_writer.as_ref().map_or(Ok(()), write)?)
    })?;
    vad.map(ArkWriter::finish).transpose()?;
    if let Some(writer) = shared_writer {
        writer.into_inner().ok().context("a thread failed while writing")?.finish()?.finish()?;
    }
    segment_directory.into_iter().chain(score_directory).try_for_each(OutputDirectory::finish)?;
    summary.check_failures()
}

impl Args {
    /// Returns the model, and the frames of `--vad`.
    fn load_model(&self) -> anyhow::Result<(Model, VadFrames)> {
        let model = self.model.load()?;
        let reframed = model.with_framing(self.sample_rate, self.snip_edges).transpose()?;
        ensure!(
            reframed.is_some()
                || self.vad.is_some()
                || (self.sample_rate, self.snip_edges) == (None, None),
            "--sample-rate and --snip-edges have no effect without --vad or --model energy"
        );
        let model = reframed.map_or(model, Model::from);
        let sample_rate = self.sample_rate.unwrap_or(FrameSettings::default().sample_rate);
        let snip_edges =
            self.snip_edges.unwrap_or(model.get_feature_plan().get_settings().frames.snip_edges);
        let frames = VadFrames::new(&model, sample_rate, snip_edges)?;
        Ok((model, frames))
    }

    fn select_format(&self) -> Format {
        // A .txt file holds CSV here, not an Audacity track.
        let inferred = self.output.as_deref().and_then(infer_label_format);
        self.format.or(inferred.filter(|&format| format != Format::Audacity)).unwrap_or_default()
    }
}

type SharedWriter = Mutex<Writer<Destination>>;

fn write_shared(
    writer: &SharedWriter,
    input: &Input,
    duration: f64,
    segments: &[Segment],
    flush: bool,
) -> io::Result<()> {
    let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
    writer.write_input(input, duration, segments)?;
    if flush { writer.flush() } else { Ok(()) }
}

#[derive(Default)]
struct CollectedSegments {
    /// The segments that are yet to be written.
    segments: Vec<Segment>,
    /// The segments that `--vad` marks, without their labels.
    vad_segments: Vec<Segment>,
}

struct Collector<'a> {
    input: &'a Input,
    /// Where a live stream's segments go as soon as they end.
    live_writer: Option<&'a SharedWriter>,
    kept_tracks: &'a [String],
    vad_tracks: &'a [String],
    scores: Option<ScoreWriter<Destination>>,
    collected: CollectedSegments,
    write_result: io::Result<()>,
}

impl Listener for Collector<'_> {
    fn event(&mut self, event: Event) {
        let Event::End(segment) = event else { return };
        if self.vad_tracks.contains(&segment.label) {
            self.collected.vad_segments.push(Segment::new(segment.start, segment.end, ""));
        }
        if self.kept_tracks.contains(&segment.label) && self.write_result.is_ok() {
            match self.live_writer {
                Some(writer) => {
                    self.write_result =
                        write_shared(writer, self.input, segment.end, &[segment], true)
                }
                None => self.collected.segments.push(segment),
            }
        }
    }

    fn receive_log_odds(&mut self, log_odds: &[f32]) {
        if let (Some(scores), Ok(())) = (&mut self.scores, &self.write_result) {
            self.write_result = scores.write_log_odds(log_odds);
        }
    }

    fn is_listening(&self) -> bool {
        self.write_result.is_ok()
    }
}
