//! Reads each utterance's speech frames from a Kaldi data directory or an ark of features.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use super::{SpeakerError, create_input_error};
use crate::audio::{Input, MonoReader, ReadOptions};
use crate::corpus::{Dataset, Recording, Utterance, read_speakers};
use crate::diagnostic::format_name_list;
use crate::features::{FeaturePlan, FeatureSettings, Frames, iter_selected_frames};
use crate::files::has_extension;
use crate::kaldi::read_ark;
use crate::labels::{self, Labels, SPEECH, Segment, compute_frame_mask};
use crate::model::Model;
use crate::parallel::for_each_in_order;
use crate::{Diagnostic, Reporter};

/// The paper's features for speakers: 20 MFCCs, two orders of deltas and a 3 s sliding mean.
pub(super) fn create_feature_plan() -> FeaturePlan {
    let mut settings = FeatureSettings::default();
    settings.deltas.delta_order = 2;
    FeaturePlan::new(settings).expect("the settings are valid")
}

/// The source of speech segments.
#[derive(Debug)]
pub enum Vad {
    /// A model's `speech` track.
    Model(Box<Model>),
    /// Segments of class `speech`. A recording that they lack has none.
    Labels(Labels),
}

impl Vad {
    /// Reads segments in any label format. Where no class is `speech`, speakers' turns count as speech.
    pub fn read(path: &Path) -> Result<Self, SpeakerError> {
        let mut labels = labels::read(path)?;
        let classes: Vec<String> = labels.list_classes().into_iter().map(str::to_owned).collect();
        let are_turns = labels.has_speaker_names
            && !classes.iter().any(|class| class.eq_ignore_ascii_case(SPEECH));
        labels.rename_classes(|class| {
            (are_turns && !labels::is_non_speech(class) || class.eq_ignore_ascii_case(SPEECH))
                .then(|| SPEECH.to_owned())
        });
        if !labels.list_classes().contains(SPEECH) {
            let message =
                format!("no segment is of class speech; it has {}", format_name_list(&classes));
            return Err(create_input_error(path.display(), message));
        }
        Ok(Self::Labels(labels))
    }
}

/// Which frames of an utterance are used.
#[derive(Debug)]
pub struct SpeechSelection {
    /// It does not apply to an ark of features.
    pub vad: Vad,
    /// Only this much speech is used, from the start. It may be infinite.
    pub seconds: f64,
}

/// Utterances with their audio or features.
#[derive(Debug)]
pub struct SpeakerData {
    path: PathBuf,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Audio(Box<Dataset>, ReadOptions),
    Features(Vec<(String, Frames)>),
}

/// Each utterance's frames, and the warnings of the audio.
type UtteranceFrames<'a> = (Vec<(&'a str, Frames)>, Vec<Diagnostic>);

impl SpeakerData {
    /// Opens a data directory with its `segments`, if any; a `.ark` of features; or any other audio
    /// that [`Dataset::open_utterances`] takes, where each recording is one utterance.
    pub fn open(path: &Path, options: ReadOptions) -> Result<Self, SpeakerError> {
        let content = if has_extension(path, ["ark"]) {
            Content::Features(read_matrices(path)?)
        } else {
            Content::Audio(Dataset::open_utterances(path)?.into(), options)
        };
        Ok(Self { path: path.to_owned(), content })
    }

    pub(super) fn is_audio(&self) -> bool {
        matches!(self.content, Content::Audio(..))
    }

    fn list_ids(&self) -> Vec<&str> {
        match &self.content {
            Content::Audio(dataset, _) => {
                dataset.iter_utterances().map(|utterance| &utterance.id[..]).collect()
            }
            Content::Features(entries) => entries.iter().map(|(id, _)| &id[..]).collect(),
        }
    }

    /// A file in the data directory, or beside the list or ark.
    fn get_table_path(&self, name: &str) -> PathBuf {
        if self.path.is_dir() { self.path.join(name) } else { self.path.with_file_name(name) }
    }

    /// Every file that may be read, which no output may replace.
    pub fn list_input_files(&self) -> Vec<PathBuf> {
        let mut files = ["wav.scp", "feats.scp", "segments", "utt2spk"]
            .map(|name| self.get_table_path(name))
            .to_vec();
        files.push(self.path.clone());
        if let Content::Audio(dataset, _) = &self.content {
            files.extend(dataset.list_input_files());
        }
        files
    }

    /// Each utterance's speaker, from `utt2spk`.
    pub(super) fn read_speaker_table(&self) -> Result<HashMap<String, String>, SpeakerError> {
        Ok(read_speakers(&self.get_table_path("utt2spk"), self.list_ids())?)
    }

    /// Runs `work` on each utterance's speech on all threads, and passes the results to `consume`
    /// in order. Utterances without speech are reported in a warning.
    pub(super) fn for_each_utterance<T: Send>(
        &self,
        features: Option<&FeaturePlan>,
        speech: &SpeechSelection,
        reporter: &dyn Reporter,
        work: impl Fn(Frames) -> Result<T, SpeakerError> + Sync,
        mut consume: impl FnMut(&str, T) -> Result<(), SpeakerError>,
    ) -> Result<(), SpeakerError> {
        let count = match &self.content {
            Content::Audio(dataset, _) => dataset.recordings.len(),
            Content::Features(entries) => entries.len(),
        };
        let shift = features
            .map_or_else(|| create_feature_plan().get_frame_shift(), FeaturePlan::get_frame_shift);
        let max_frame_count = (speech.seconds / shift).round() as usize;
        let process = |index: usize| {
            let (utterances, warnings) = match (&self.content, features) {
                (Content::Features(items), _) => {
                    (vec![(&items[index].0[..], items[index].1.clone())], vec![])
                }
                (Content::Audio(dataset, options), Some(plan)) => {
                    extract_speech(&dataset.recordings[index], options, plan, &speech.vad)?
                }
                (Content::Audio(..), None) => {
                    let message = "the system was trained on an ark, so give an ark";
                    return Err(create_input_error(self, message));
                }
            };
            let results = utterances.into_iter().map(|(id, mut frames): (_, Frames)| {
                frames.values.truncate(max_frame_count.saturating_mul(frames.get_dim()));
                frames.values.shrink_to_fit();
                (id, (!frames.is_empty()).then(|| work(frames)))
            });
            Ok((results.collect::<Vec<_>>(), warnings))
        };
        let mut silent_ids = Vec::new();
        for_each_in_order(count, 8, process, |_, result| {
            let (results, warnings) = result?;
            reporter.report_all(&warnings);
            for (id, result) in results {
                match result {
                    Some(result) => consume(id, result?)?,
                    None => silent_ids.push(id),
                }
            }
            Ok::<_, SpeakerError>(())
        })?;
        let (silent_count, total_count) = (silent_ids.len(), self.list_ids().len());
        if silent_count == total_count {
            let hint = match speech.vad {
                Vad::Labels(_) => "; the segments must use the ids of these recordings",
                Vad::Model(_) => "",
            };
            return Err(create_input_error(self, format!("no utterance has speech{hint}")));
        } else if silent_count > 0 {
            reporter.report(&Diagnostic::warning(format!(
                "{silent_count} of {total_count} utterances have no speech: {}",
                format_name_list(&silent_ids)
            )));
        }
        Ok(())
    }
}

impl fmt::Display for SpeakerData {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.path.display().fmt(out)
    }
}

/// Returns the speech frames of each utterance of `recording`.
fn extract_speech<'a>(
    recording: &'a Recording,
    options: &ReadOptions,
    plan: &FeaturePlan,
    vad: &Vad,
) -> Result<UtteranceFrames<'a>, SpeakerError> {
    let Input { id, source } = &recording.input;
    let mut reader = MonoReader::open(source, plan.get_sample_rate(), options)?;
    let samples = reader.read_to_end()?;
    let features =
        plan.extract_features(&samples).map_err(|error| create_input_error(source, error))?;
    let segments: Vec<Segment> = match vad {
        Vad::Model(model) => model
            .detect(&samples, plan.get_sample_rate())
            .map_err(|error| create_input_error(source, error))?,
        Vad::Labels(labels) => labels.get(id).unwrap_or_default().to_vec(),
    };
    let shift = plan.get_frame_shift();
    let is_speech = compute_frame_mask(&segments, SPEECH, features.log_energy.len(), shift);
    let rows: Vec<(f64, &[f32])> = iter_selected_frames(&features, &is_speech)
        .map(|(frame, row)| ((frame as f64 + 0.5) * shift, row))
        .collect();
    let find_first_row = |time: f64| rows.partition_point(|&(centre, _)| centre < time);
    let utterances = recording.utterances.iter().map(|Utterance { id, span }| {
        let mut frames = Frames::new(plan.get_dim());
        for (_, row) in &rows[find_first_row(span.start)..find_first_row(span.end)] {
            frames.values.extend_from_slice(row);
        }
        (&id[..], frames)
    });
    Ok((utterances.collect(), reader.get_warnings().to_vec()))
}

/// Reads an ark whose entries have unique keys, are finite, and are empty or of one width.
pub(super) fn read_matrices(path: &Path) -> Result<Vec<(String, Frames)>, SpeakerError> {
    let entries = read_ark(path)?;
    let (mut expected_dim, mut ids) = (None, HashSet::new());
    for (id, frames) in &entries {
        let dim = frames.get_dim();
        // Without short-circuiting, the loop is vectorised.
        let is_finite = frames.values.iter().fold(true, |all, value| all & value.is_finite());
        let message = if !frames.is_empty() && *expected_dim.get_or_insert(dim) != dim {
            "differs in width from the entries before it"
        } else if !ids.insert(id) {
            "occurs twice"
        } else if !is_finite {
            "holds a value that is not finite"
        } else {
            continue;
        };
        return Err(create_input_error(path.display(), format!("{id} {message}")));
    }
    Ok(entries)
}
