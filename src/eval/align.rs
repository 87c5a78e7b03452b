//! Aligning the recordings, classes and time of a reference and of systems.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::confusion::is_no_label;
use super::scored_time::ScoredTime;
use super::{EvalError, vocabulary};
use crate::Diagnostic;
use crate::diagnostic::format_name_list;
use crate::labels::{ChannelId, LabelMap, Labels, Regions, Score, Scores, rename_keys};
use crate::recording_id::{RecordingName, match_ids};

/// A reference, or the output of one system.
#[derive(Clone, Debug, Default)]
pub struct AnnotationSet {
    /// The name in tables and messages.
    pub name: String,
    /// The segments.
    pub labels: Labels,
    /// The frame scores, which may be empty.
    pub scores: Scores,
}

impl AnnotationSet {
    /// Creates a set without frame scores.
    pub fn new(name: impl Into<String>, labels: Labels) -> Self {
        Self { name: name.into(), labels, scores: Scores::new() }
    }

    /// Creates a set with frame scores. Without `labels`, its segments are the frames that reach
    /// `threshold`.
    pub fn with_scores(
        name: impl Into<String>,
        labels: Option<Labels>,
        scores: Scores,
        threshold: Score,
    ) -> Self {
        let has_segments = labels.is_some();
        let mut labels = labels.unwrap_or_default();
        for (id, frames) in &scores {
            if !labels.contains(id) {
                let segments =
                    if has_segments { Vec::new() } else { frames.find_segments(threshold) };
                labels.insert(id.clone(), segments);
            }
        }
        Self { name: name.into(), labels, scores }
    }

    /// Returns the classes that have segments or scores.
    pub(super) fn list_classes(&self) -> BTreeSet<&str> {
        let mut classes = self.labels.list_classes();
        let scored_classes = self.scores.values().flat_map(|scores| scores.classes.keys());
        classes.extend(scored_classes.map(String::as_str));
        classes
    }

    /// Returns a note that starts with the name of this set.
    pub(super) fn create_note(&self, message: impl Display) -> Diagnostic {
        Diagnostic::note(format!("{}: {message}", self.name))
    }

    fn iter_ids(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(|(id, _)| id)
    }

    fn rename_recordings(&mut self, map_id: impl Fn(&str) -> Option<String>) {
        self.labels.rename_recordings(&map_id);
        rename_keys(&mut self.scores, map_id);
    }
}

/// Which recordings are scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum FileChoice {
    /// Those of any side; where a side lacks one, it has no segments there
    #[default]
    All,
    /// Those of the reference
    Reference,
    /// Those that every side has
    Shared,
}

/// The recordings, classes and time to score.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The class mapping, which is applied to every set.
    pub map: LabelMap,
    /// The time to score; by default, all of it.
    pub regions: Option<Regions>,
    /// The recordings to score.
    pub files: FileChoice,
}

/// The result of aligning annotation sets.
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    /// The ids of the scored recordings, sorted.
    pub ids: Vec<String>,
    /// The scored regions, or `None` for all time.
    pub regions: Option<Regions>,
    /// For each set, the ids of the reference that it lacks.
    pub missing_ids: Vec<Vec<String>>,
    /// For each set, its ids that the reference lacks.
    pub extra_ids: Vec<Vec<String>>,
    /// The assumptions made, and the recordings and classes that were excluded or unmatched.
    pub notes: Vec<Diagnostic>,
    /// The notes on classes that one set lacks, until `append_class_notes` moves them to `notes`.
    class_notes: Vec<Diagnostic>,
    /// The recording and channel that each id of the form `id:channel` stands for.
    pub(super) split_ids: BTreeMap<String, (String, ChannelId)>,
    /// Set only by `align_for_scoring`.
    pub(crate) scored_time: ScoredTime,
}

/// Renames, shifts and clips `sets`, of which the first is the reference, so that they can be
/// compared.
pub fn align_annotations(
    sets: &mut [AnnotationSet],
    selection: &Selection,
) -> Result<Alignment, EvalError> {
    let mut alignment = align_sets(sets, selection, None)?;
    alignment.append_class_notes();
    Ok(alignment)
}

/// As [`align_annotations`]; also determines the scored time, and removes the reference's `NOSCORE` time.
/// Returns the reference followed by `systems`.
pub(super) fn align_for_scoring(
    reference: Labels,
    systems: Vec<AnnotationSet>,
    selection: &Selection,
    forgiveness_collar: f64,
) -> Result<(Vec<AnnotationSet>, Alignment), EvalError> {
    let mut sets = vec![AnnotationSet::new("the reference", reference)];
    sets.extend(systems);
    let mut alignment = align_sets(&mut sets, selection, Some(forgiveness_collar))?;
    for system in sets[1..].iter().filter(|system| system.labels.has_noscore_spans()) {
        alignment.add_note(system, "ignored NOSCORE records, which apply only in the reference");
    }
    sets.iter_mut().for_each(|set| alignment.scored_time.remove_noscore_spans(&mut set.labels));
    Ok((sets, alignment))
}

/// Determines the scored time only if there is a `forgiveness_collar`, which may be 0.
fn align_sets(
    sets: &mut [AnnotationSet],
    selection: &Selection,
    forgiveness_collar: Option<f64>,
) -> Result<Alignment, EvalError> {
    if sets.is_empty() {
        return Err(EvalError::NoRecording("there are no labels"));
    }
    let notes =
        sets.iter().flat_map(|set| set.labels.diagnostics.iter().map(|note| set.create_note(note)));
    let mut alignment = Alignment {
        notes: notes.collect(),
        regions: selection.regions.clone(),
        ..Alignment::default()
    };
    if let [reference, systems @ ..] = sets
        && reference.labels.split_by_utterance_for(systems.iter().flat_map(AnnotationSet::iter_ids))
    {
        alignment.add_note(reference, "scored by utterance, as the results name utterances");
    }
    unify_recording_ids(sets, &mut alignment)?;
    pair_single_recordings(sets)?;
    if sets.len() > 1 {
        if vocabulary::is_ava(&sets[0].labels) {
            alignment.apply_ava_conventions(sets);
        }
        alignment.split_channels(sets)?;
    }
    let class_names = vocabulary::resolve_class_names(sets, &selection.map, &mut alignment.notes)?;
    if let Some(collar) = forgiveness_collar {
        alignment.scored_time =
            ScoredTime::new(&sets[0].labels, &class_names[0], alignment.regions.as_ref(), collar);
    } else if sets[0].labels.has_noscore_spans() {
        alignment.add_note(&sets[0], "NOSCORE records exclude time only in `eval` and `report`");
    }
    for (set, names) in sets.iter_mut().zip(&class_names) {
        vocabulary::rename_classes(set, names);
    }
    alignment.cut_to_regions(sets, selection.files)?;
    alignment.select_recordings(sets, selection.files)?;
    alignment.note_unmatched_classes(sets);
    Ok(alignment)
}

/// Gives each recording the id of the first set that has it, in all sets and in the regions.
fn unify_recording_ids(
    sets: &mut [AnnotationSet],
    alignment: &mut Alignment,
) -> Result<(), EvalError> {
    for index in 0..sets.len() {
        let (previous_sets, [set, ..]) = sets.split_at_mut(index) else { break };
        // `AnnotationSet::with_scores` adds an empty recording for each score id that the labels lack.
        let score_ids = set.scores.keys().map(String::as_str);
        let mapping = match_ids(
            score_ids.filter(|id| set.labels.get(id).is_some_and(<[_]>::is_empty)),
            set.labels.list_names().filter(|name| !set.scores.contains_key(name.id)),
        )?;
        set.labels.rename_recordings(|id| Some(mapping.map_id(id)).filter(|new_id| new_id == id));
        set.rename_recordings(|id| Some(mapping.map_id(id)));

        let mapping = match_ids(set.labels.list_names(), list_distinct_names(previous_sets))?;
        alignment.notes.extend(mapping.format_note().map(|note| set.create_note(note)));
        set.rename_recordings(|id| Some(mapping.map_id(id)));
    }
    if let Some(regions) = &mut alignment.regions {
        regions.rename_recordings(&match_ids(regions.iter_ids(), list_distinct_names(sets))?);
    }
    Ok(())
}

fn list_distinct_names(sets: &[AnnotationSet]) -> impl Iterator<Item = RecordingName<'_>> {
    let mut ids = BTreeSet::new();
    sets.iter().flat_map(|set| set.labels.list_names()).filter(move |name| ids.insert(name.id))
}

/// Matches two single-recording sets if either takes its id from its file name.
fn pair_single_recordings(sets: &mut [AnnotationSet]) -> Result<(), EvalError> {
    let [reference, systems @ ..] = sets else { return Ok(()) };
    for set in systems {
        let Some((reference_id, system_id)) =
            reference.iter_ids().next().zip(set.iter_ids().next())
        else {
            continue;
        };
        if set.iter_ids().any(|id| reference.labels.contains(id)) {
            continue;
        }
        let (reference_id, system_id) = (reference_id.to_owned(), system_id.to_owned());
        let is_unnamed =
            |set: &AnnotationSet| set.labels.is_named_after_its_file || set.scores.len() == 1;
        if reference.labels.len() > 1
            || set.labels.len() > 1
            || !(is_unnamed(reference) || is_unnamed(set))
        {
            return Err(EvalError::Mismatch(format!(
                "{} and {} have no recording in common: one has {reference_id:?} and the other {system_id:?}",
                reference.name, set.name
            )));
        }
        set.rename_recordings(|_| Some(reference_id.clone()));
    }
    Ok(())
}

impl Alignment {
    pub(super) fn add_note(&mut self, set: &AnnotationSet, message: impl Display) {
        self.notes.push(set.create_note(message));
    }

    pub(super) fn append_class_notes(&mut self) {
        self.notes.append(&mut self.class_notes);
    }

    /// AVA-Speech labels minutes 15 to 30 of each film, and systems run on the film or on that clip.
    fn apply_ava_conventions(&mut self, sets: &mut [AnnotationSet]) {
        const CLIP_START: f64 = 900.0;
        let is_clip_time = |set: &AnnotationSet| {
            let early_count =
                set.labels.iter_segments().filter(|segment| segment.start < CLIP_START).count();
            early_count > 20 * (set.labels.iter_segments().count() - early_count)
        };
        if sets[0].labels.iter_segments().all(|segment| segment.start >= CLIP_START)
            && sets.iter().any(is_clip_time)
        {
            let has_segments = |set: &AnnotationSet| set.labels.iter_segments().next().is_some();
            for set in sets.iter_mut().filter(|set| !is_clip_time(set) && has_segments(set)) {
                set.labels.shift(-CLIP_START);
                set.scores.values_mut().for_each(|scores| scores.start -= CLIP_START);
                let note =
                    format!("moved {CLIP_START} s earlier, to count from the start of the clip");
                self.add_note(set, note);
            }
        }
        if self.regions.is_none() {
            let labelled_spans = sets[0]
                .labels
                .iter()
                .map(|(id, segments)| (id.to_owned(), segments.iter().collect()));
            let recordings = labelled_spans.collect();
            self.regions = Some(Regions::ByRecording { recordings, channels: BTreeMap::new() });
            self.notes
                .push(Diagnostic::note("only the time that the AVA-Speech labels cover counts"));
        }
    }

    fn cut_to_regions(
        &mut self,
        sets: &mut [AnnotationSet],
        choice: FileChoice,
    ) -> Result<(), EvalError> {
        let Some(regions) = &self.regions else { return Ok(()) };
        let labelled_ids: BTreeSet<&str> = sets.iter().flat_map(AnnotationSet::iter_ids).collect();
        let regionless_ids: Vec<&str> =
            labelled_ids.iter().copied().filter(|id| regions.get(id).is_none()).collect();
        let unlabelled_ids: Vec<&str> = regions
            .iter_ids()
            .filter(|id| choice == FileChoice::All && !labelled_ids.contains(id))
            .collect();
        if regionless_ids.len() == labelled_ids.len() {
            return Err(EvalError::NoRecording("the regions name none of the recordings"));
        }
        self.notes.extend(describe_recordings(&regionless_ids, "without a region, left out"));
        let description = "with a region but in no labels, taken to have no segments";
        self.notes.extend(describe_recordings(&unlabelled_ids, description));
        let unlabelled_ids: Vec<String> = unlabelled_ids.into_iter().map(str::to_owned).collect();
        for set in sets {
            set.labels.clip(regions);
            set.scores.retain(|id, _| regions.get(id).is_some());
            unlabelled_ids.iter().for_each(|id| set.labels.insert(id.clone(), Vec::new()));
        }
        Ok(())
    }

    fn select_recordings(
        &mut self,
        sets: &mut [AnnotationSet],
        choice: FileChoice,
    ) -> Result<(), EvalError> {
        let reference = &sets[0];
        let subtract_ids = |set: &AnnotationSet, other: &AnnotationSet| -> Vec<String> {
            set.iter_ids().filter(|id| !other.labels.contains(id)).map(str::to_owned).collect()
        };
        for set in sets.iter() {
            let (missing_ids, extra_ids) =
                (subtract_ids(reference, set), subtract_ids(set, reference));
            for (ids, owner, other, is_scored) in [
                (&missing_ids, reference, set, choice != FileChoice::Shared),
                (&extra_ids, set, reference, choice == FileChoice::All),
            ] {
                let treatment =
                    if is_scored { "taken to have no segments there" } else { "left out" };
                let description =
                    format!("in {} but not in {}, {treatment}", owner.name, other.name);
                self.notes.extend(describe_recordings(ids, &description));
            }
            self.missing_ids.push(missing_ids);
            self.extra_ids.push(extra_ids);
        }
        let is_scored = |id: &&str| match choice {
            FileChoice::All => true,
            FileChoice::Reference => reference.labels.contains(id),
            FileChoice::Shared => sets.iter().all(|set| set.labels.contains(id)),
        };
        let all_ids = sets.iter().flat_map(AnnotationSet::iter_ids);
        let ids: BTreeSet<String> = all_ids.filter(is_scored).map(str::to_owned).collect();
        if ids.is_empty() {
            return Err(EvalError::NoRecording("the labels name no recording"));
        }
        for set in sets {
            set.rename_recordings(|id| ids.get(id).cloned());
        }
        self.ids = ids.into_iter().collect();
        Ok(())
    }

    fn note_unmatched_classes(&mut self, sets: &[AnnotationSet]) {
        for set in &sets[1..] {
            for (owner, other) in [(&sets[0], set), (set, &sets[0])] {
                let other_classes = other.list_classes();
                let mut unmatched = Vec::from_iter(owner.labels.list_classes());
                unmatched.retain(|class| !other_classes.contains(class) && !is_no_label(class));
                if !unmatched.is_empty() {
                    let noun = if unmatched.len() == 1 { "class" } else { "classes" };
                    self.class_notes.push(Diagnostic::note(format!(
                        "{noun} in {} but not in {}, counted as errors (see --classes and --map): {}",
                        owner.name,
                        other.name,
                        format_name_list(&unmatched)
                    )));
                }
            }
        }
    }
}

/// Returns a note that counts and lists `ids`, or `None` if it is empty.
pub(super) fn describe_recordings<S: AsRef<str>>(
    ids: &[S],
    description: &str,
) -> Option<Diagnostic> {
    let noun = if ids.len() == 1 { "recording" } else { "recordings" };
    (!ids.is_empty()).then(|| {
        Diagnostic::note(format!("{} {noun} {description}: {}", ids.len(), format_name_list(ids)))
    })
}
