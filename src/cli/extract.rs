//! `gmmvad extract`

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, IsTerminal, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::batch::AudioInputs;
use super::destination::Destination;
use super::options::ModelOptions;
use super::progress::Console;
use super::recording_output::hash_settings;
use crate::audio::{ExtractionTag, Input, encode_file_name};
use crate::extract::Selection;
use crate::files::AtomicFile;
use crate::labels::write_csv_row;
use crate::output::{
    CommitStatus, FileType, OutputDirectory, OutputKind, OutputTarget, check_distinct_paths,
    is_standard_output,
};

pub const EXAMPLES: &str =
    "The audio keeps its rate, channels and sample format. A CSV map from each piece's
original times to its times in the output goes to standard output, or to --map.

Examples:
  gmmvad extract talk.mp3 -o speech.wav --map speech.csv
  gmmvad extract show.flac --keep music --mute -o music.wav
  gmmvad extract recordings/ --split --max-segment 30 -o pieces/
  ffmpeg -i film.mkv -f wav - | gmmvad extract - -o - | lame - speech.mp3";

const MAP_HEADER: [&str; 6] = ["file", "start", "end", "output", "output_start", "output_end"];

#[derive(clap::Args)]
pub struct Args {
    /// FILE.wav or - for one recording, or DIR/ for a file each
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// The tracks to keep
    #[arg(long, value_delimiter = ',', default_value = "speech", value_name = "TRACK")]
    keep: Vec<String>,
    /// Write a file for each segment, as DIR/<id>-<start>-<end>.wav in milliseconds
    #[arg(long, conflicts_with = "mute")]
    split: bool,
    /// Keep the recording's length, and silence the rest
    #[arg(long)]
    mute: bool,
    /// Where the map goes [default: standard output, unless the audio goes there]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    inputs: AudioInputs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = args.model.load()?;
    let decision = model.decision();
    let get_name = |name: &String| decision.track(name).map(|index| &decision.tracks[index].name);
    let track_names = args.keep.iter().map(get_name).collect::<Result<BTreeSet<_>, _>>()?;
    let batch = args.inputs.collect_batch_except_outputs(&args.output)?;
    let guard = batch.create_guard(&[&args.model.model]);
    guard.check_input(&args.output)?;
    let needs_directory = args.split || batch.inputs.len() > 1;
    let target = OutputTarget::parse(Some(&args.output), FileType::Wav, needs_directory, &guard)?;
    let (mut tag, mut directory) = (ExtractionTag::default(), None);
    match &target {
        OutputTarget::Stdout => ensure!(
            !io::stdout().is_terminal(),
            "standard output is a terminal; pipe the audio into a program, or give -o FILE.wav"
        ),
        OutputTarget::File(path) => {
            check_distinct_paths(args.map.iter().chain([path]).cloned())?;
            if let Some(input) = batch.inputs.first() {
                tag.source_name = find_wildcard_source_name(path, input);
                guard.check_extraction(path, input, tag.source_name.as_deref())?;
            }
        }
        OutputTarget::Directory(path) => {
            let settings = hash_settings(Some(&model), &(&args.keep, args.mute, &args.inputs.read));
            // Pieces of other tracks are other results, and not earlier versions of these.
            let split_variant = args.split.then(|| format!("{track_names:?}"));
            let kind = OutputKind { split_variant, ..OutputKind::new("audio", "wav", settings) };
            directory =
                Some(OutputDirectory::open(path, kind, &batch.inputs, &guard, &Console::new())?);
        }
    }
    let map = Destination::open_optional(args.get_map_path()?, FileType::Csv, &guard)?;
    let out = map.map(Destination::ignore_broken_pipe);
    let mut map = MapWriter { out, header: Some(MAP_HEADER), pending_rows: VecDeque::new() };

    let extract = |input: &Input| {
        let mut audio_result =
            Selection::find(&model, &args.keep, &input.source, &args.inputs.read)?;
        let rate = u64::from(audio_result.value.get_sample_rate());
        let whole_path = directory
            .as_ref()
            .map_or(args.output.clone(), |directory| directory.get_path(&input.id));
        let get_path = |piece: &Range<u64>| {
            if !args.split {
                return whole_path.clone();
            }
            let [start, end] =
                [piece.start, piece.end].map(|offset| (offset * 1000 + rate / 2) / rate);
            args.output.join(format!("{}-{start:08}-{end:08}.wav", encode_file_name(&input.id)))
        };
        let rows = args.format_map_rows(&input.id, &audio_result.value, get_path);
        let mut encode_whole = |file| {
            let encode = if args.mute { Selection::encode_muted } else { Selection::encode_joined };
            encode(&mut audio_result.value, file, &tag)
        };
        let status = match &directory {
            Some(directory) if args.split => {
                let mut files = directory.begin_recording(&input.id)?;
                audio_result
                    .value
                    .encode_each(get_path, |file| anyhow::Ok(files.add_file(file)?))?;
                Some(files.submit())
            }
            Some(directory) => {
                let file = encode_whole(AtomicFile::create(&whole_path)?)?;
                Some(directory.submit_file(&input.id, file)?)
            }
            None if target == OutputTarget::Stdout => {
                // A pipe cannot be rewound to state the length in the header.
                let mut file = encode_whole(AtomicFile::create_anonymous()?)?;
                file.rewind()?;
                let mut out = Destination::open_target(&target, &guard)?;
                io::copy(&mut file.flush_to_file()?, &mut out)?;
                out.finish()?;
                None
            }
            None => {
                encode_whole(AtomicFile::create(&whole_path)?)?.commit()?;
                None
            }
        };
        Ok(audio_result.map(|_| (rows, status)))
    };
    let summary = batch.process_inputs(1024, extract, |_, audio_result| {
        map.pending_rows.push_back(audio_result.value);
        Ok(map.write_committed_rows()?)
    })?;
    let commit_result = directory.map(OutputDirectory::finish).transpose();
    map.write_committed_rows()?;
    // If no recording was committed, an earlier map is kept instead of an empty one.
    if commit_result.is_ok() || map.header.is_none() {
        map.out.map(Destination::finish).transpose()?;
    }
    commit_result?;
    summary.check_failures()
}

/// The file name of `input`, if the command line is what the shell makes of `-o *.wav` with two
/// matches: `output`, directly followed by `input`, with the same extension.
///
/// Only the stored name tells a rerun of such a command from a wildcard. Other outputs omit it, so
/// that their bytes depend on the audio alone.
fn find_wildcard_source_name(output: &Path, input: &Input) -> Option<String> {
    let source = input.source.get_path()?;
    let arguments: Vec<PathBuf> = std::env::args_os().map(PathBuf::from).collect();
    let is_wildcard = source.extension()?.eq_ignore_ascii_case(output.extension()?)
        && arguments.windows(2).any(|pair| pair == [output, source]);
    is_wildcard.then_some(source.file_name()?.to_string_lossy().into_owned())
}

/// Writes each recording's rows once its audio files exist, so that a reader can open them.
struct MapWriter {
    out: Option<Destination>,
    header: Option<[&'static str; 6]>,
    /// CSV rows, with the status of their files unless those are already committed.
    pending_rows: VecDeque<(Vec<u8>, Option<CommitStatus>)>,
}

impl MapWriter {
    fn write_committed_rows(&mut self) -> io::Result<()> {
        while let Some((rows, status)) = self.pending_rows.front()
            && let Some(is_committed) = status.as_ref().map_or(Some(true), CommitStatus::get_result)
        {
            if let Some(out) = self.out.as_mut().filter(|_| is_committed) {
                self.header.take().map_or(Ok(()), |header| write_csv_row(out, header))?;
                out.write_all(rows)?;
            }
            self.pending_rows.pop_front();
        }
        self.out.as_mut().map_or(Ok(()), Write::flush)
    }
}

impl Args {
    fn get_map_path(&self) -> anyhow::Result<Option<&Path>> {
        let path = self.map.as_deref().unwrap_or("-".as_ref());
        let has_collision = is_standard_output(path) && is_standard_output(&self.output);
        ensure!(
            !has_collision || self.map.is_none(),
            "the audio and the map cannot share standard output"
        );
        Ok((!has_collision).then_some(path))
    }

    /// A recording's part of the map, as CSV.
    fn format_map_rows(
        &self,
        id: &str,
        selection: &Selection,
        get_path: impl Fn(&Range<u64>) -> PathBuf,
    ) -> Vec<u8> {
        // Microseconds name the sample at every rate that is read.
        let format_time =
            |sample: u64| format!("{:.6}", sample as f64 / f64::from(selection.get_sample_rate()));
        let (mut rows, mut joined_frame_count) = (Vec::new(), 0);
        for piece in selection.get_pieces() {
            let offset = match (self.split, self.mute) {
                (true, _) => 0,
                (_, true) => piece.start,
                _ => joined_frame_count,
            };
            let frame_count = piece.end - piece.start;
            joined_frame_count += frame_count;
            let [start, end, output_start, output_end] =
                [piece.start, piece.end, offset, offset + frame_count].map(format_time);
            let path = get_path(piece);
            let cells: [&str; _] =
                [id, &start, &end, &path.to_string_lossy(), &output_start, &output_end];
            write_csv_row(&mut rows, cells).expect("writing to memory cannot fail");
        }
        rows
    }
}
