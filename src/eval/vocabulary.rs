//! Unifying the class names of all annotation sets.

use std::collections::{BTreeMap, BTreeSet};

use super::{AnnotationSet, EvalError};
use crate::Diagnostic;
use crate::diagnostic::format_name_list;
use crate::labels::{LabelMap, Labels, SPEECH, is_non_speech};

const AVA_SPEECH: [&str; 3] = ["CLEAN_SPEECH", "SPEECH_WITH_MUSIC", "SPEECH_WITH_NOISE"];
const AVA_NO_SPEECH: &str = "NO_SPEECH";

/// Whether these are AVA-Speech's labels, which cover all the annotated time.
pub(super) fn is_ava(labels: &Labels) -> bool {
    let classes = labels.list_classes();
    classes.contains(AVA_NO_SPEECH)
        && classes.iter().all(|class| *class == AVA_NO_SPEECH || AVA_SPEECH.contains(class))
}

/// The new name of each class of a set, or `None` to drop the class.
pub(super) type ClassNames = BTreeMap<String, Option<String>>;

fn has_speech(names: &ClassNames) -> bool {
    names.values().flatten().any(|name| name.eq_ignore_ascii_case(SPEECH))
}

/// Returns the new class names of each set. Applies `map`; then maps speakers and AVA-Speech's
/// classes to speech if another set has that class, merges names that differ only in case, and
/// drops the classes that `map` does not keep.
pub(super) fn resolve_class_names(
    sets: &[AnnotationSet],
    map: &LabelMap,
    notes: &mut Vec<Diagnostic>,
) -> Result<Vec<ClassNames>, EvalError> {
    let mut names: Vec<ClassNames> = sets.iter().map(|set| apply_map(set, map, notes)).collect();
    let original_names: Vec<String> = names.iter().flat_map(ClassNames::keys).cloned().collect();
    for pattern in map.find_unmatched_rules(&original_names) {
        notes.push(Diagnostic::note(format!("no label matches the mapped name {pattern:?}")));
    }
    if names.iter().any(has_speech) || map.keep.iter().any(|name| name == SPEECH) {
        let names_in_speech_sets =
            names.iter().filter(|names| has_speech(names)).flat_map(ClassNames::values).flatten();
        let known_names: BTreeSet<String> =
            names_in_speech_sets.chain(&map.keep).cloned().collect();
        for (set, names) in sets.iter().zip(&mut names).filter(|(_, names)| !has_speech(names)) {
            let renamed = map_to_speech(names, set.labels.has_speaker_names, &known_names);
            if !renamed.is_empty() {
                let names = format_name_list(&renamed);
                notes.push(set.create_note(format_args!("counted as {SPEECH}: {names}")));
            }
        }
    }
    fold_case(&mut names, map, notes);
    let available: BTreeSet<&String> =
        names.iter().flat_map(ClassNames::values).flatten().collect();
    let available: Vec<String> = available.into_iter().cloned().collect();
    if let Some(requested) = map.find_absent_classes(&available).first() {
        let message =
            format!("no class is named {requested:?}; there are {}", format_name_list(&available));
        return Err(EvalError::Mismatch(message));
    }
    for name in names.iter_mut().flat_map(ClassNames::values_mut) {
        name.take_if(|name| !map.is_kept(name));
    }
    Ok(names)
}

/// `*=speech` is the usual way to merge the speakers of an RTTM file, and must not make its
/// `NON-SPEECH` records speech.
fn apply_map(set: &AnnotationSet, map: &LabelMap, notes: &mut Vec<Diagnostic>) -> ClassNames {
    let rename_class = |class: &str| {
        let mut name = map.map_label(class);
        if name.as_deref() == Some(SPEECH)
            && set.labels.has_channel_field
            && is_non_speech(class)
            && map.matches_by_wildcard(class)
        {
            notes.push(set.create_note(format_args!(
                "dropped the RTTM class {class:?}, which `*` does not map to {SPEECH}"
            )));
            name = None;
        }
        (class.to_owned(), name)
    };
    set.list_classes().into_iter().map(rename_class).collect()
}

pub(super) fn rename_classes(set: &mut AnnotationSet, names: &ClassNames) {
    let get_name = |class: &str| names[class].clone();
    set.labels.rename_classes(get_name);
    set.scores.values_mut().for_each(|scores| scores.rename_classes(get_name));
}

/// Returns the classes that it renamed.
fn map_to_speech(
    names: &mut ClassNames,
    are_speakers: bool,
    known_names: &BTreeSet<String>,
) -> Vec<String> {
    let mut renamed = Vec::new();
    for (class, name) in names
        .iter_mut()
        .filter(|(class, name)| name.as_ref() == Some(class) && !known_names.contains(*class))
    {
        let is_speaker = are_speakers && !is_non_speech(class);
        if class == AVA_NO_SPEECH {
            *name = None;
        } else if is_speaker || AVA_SPEECH.contains(&class.as_str()) {
            *name = Some(SPEECH.to_owned());
            renamed.push(class.clone());
        }
    }
    renamed
}

/// Uses the first spelling. Names of one or two letters stay distinct, as phonetic alphabets use
/// case.
fn fold_case(names: &mut [ClassNames], map: &LabelMap, notes: &mut Vec<Diagnostic>) {
    let mut spellings: BTreeMap<String, String> =
        map.keep.iter().map(|name| (name.to_lowercase(), name.clone())).collect();
    let mut changes = BTreeSet::new();
    for name in names.iter_mut().flat_map(|names| names.values_mut().rev()).flatten() {
        let first_spelling = spellings.entry(name.to_lowercase()).or_insert_with(|| name.clone());
        if first_spelling != name && name.chars().count() > 2 {
            changes.insert(format!("counted the class {name:?} as {first_spelling:?}"));
            name.clone_from(first_spelling);
        }
    }
    notes.extend(changes.into_iter().map(Diagnostic::note));
}
