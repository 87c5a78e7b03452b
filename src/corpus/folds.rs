//! The folds of labelled recordings: those that their labels state, or balanced ones of whole groups.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{CorpusError, Dataset, Recording, describe_ids};
use crate::Diagnostic;
use crate::labels::{find_group_column, read_groups};

impl Dataset {
    /// Takes the recordings' folds from the `fold` column of the label files, unless the recordings
    /// already have groups or `fold_count` requests other folds. An unused column gets a note.
    pub fn read_reference_folds(&mut self, fold_count: Option<usize>) -> Result<(), CorpusError> {
        if self.recordings.iter().any(|recording| recording.group.is_some()) {
            return Ok(());
        }
        let mut fold_by_id = BTreeMap::new();
        for path in self.label_files.iter().filter(|path| path.is_file()) {
            // A label file that is not text has no columns.
            let Ok(Some(column)) = find_group_column(path) else { continue };
            if column != "fold" || fold_count.is_some() {
                let path = path.display();
                self.diagnostics.push(Diagnostic::note(format!("{path}: the column `{column}` does not define the folds; to use it, give --groups {path}")));
                continue;
            }
            for (id, fold) in read_groups(path)?.by_id {
                let previous = fold_by_id.insert(id.clone(), fold.clone());
                if let Some(other) = previous.filter(|other| *other != fold) {
                    let message =
                        format!("{id} is in fold {fold}, but another file puts it in fold {other}");
                    return Err(CorpusError::from_message(path, message));
                }
            }
        }
        if !fold_by_id.is_empty() {
            self.apply_folds(&fold_by_id);
        }
        Ok(())
    }

    fn apply_folds(&mut self, fold_by_id: &BTreeMap<String, String>) {
        let ids = self.recordings.iter().map(|recording| recording.input.id.as_str());
        let folds: BTreeSet<&String> = ids.clone().filter_map(|id| fold_by_id.get(id)).collect();
        if folds.len() < 2 {
            return self.add_note("the column `fold` is ignored: it names fewer than 2 folds");
        }
        let message = format!("using the {} folds in the column `fold` of the labels", folds.len());
        self.diagnostics.push(Diagnostic::note(message));
        // A recording without any sound of the classes has no row, and so no fold.
        let unlisted_ids: Vec<&str> = ids.filter(|id| !fold_by_id.contains_key(*id)).collect();
        if !unlisted_ids.is_empty() {
            let description = "recordings have no fold and are assigned to the folds in turn";
            self.diagnostics.push(Diagnostic::note(describe_ids(&unlisted_ids, description)));
        }
        let mut next_folds = folds.iter().copied().cycle();
        for recording in &mut self.recordings {
            recording.group =
                fold_by_id.get(&recording.input.id).or_else(|| next_folds.next()).cloned();
        }
        self.groups_are_folds = true;
    }
}

/// Returns the fold index, below `fold_count`, of each of `recordings`. With fewer groups than folds, the last are empty.
pub(crate) fn assign_folds(recordings: &[&Recording], fold_count: usize) -> Vec<usize> {
    let mut groups: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, recording) in recordings.iter().enumerate() {
        groups.entry(recording.get_group_name()).or_default().push(index);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    // The checksum orders groups of one size pseudo-randomly, independently of the machine.
    groups
        .sort_by_key(|(name, members)| (Reverse(members.len()), crc32fast::hash(name.as_bytes())));

    let mut fold_indices = vec![0; recordings.len()];
    let (mut fold_sizes, mut class_counts) =
        (vec![0; fold_count], BTreeMap::<(usize, &str), usize>::new());
    for (_, members) in groups {
        let list_classes = |&index: &usize| -> BTreeSet<&str> {
            recordings[index].segments.iter().map(|segment| segment.label.as_str()).collect()
        };
        let classes: Vec<&str> = members.iter().flat_map(list_classes).collect();
        let compute_load = |&fold: &usize| {
            let same_class_counts =
                classes.iter().filter_map(|&class| class_counts.get(&(fold, class)));
            (same_class_counts.sum::<usize>(), fold_sizes[fold])
        };
        let fold = (0..fold_count).min_by_key(compute_load).unwrap_or(0);
        fold_sizes[fold] += members.len();
        classes.into_iter().for_each(|class| *class_counts.entry((fold, class)).or_default() += 1);
        members.into_iter().for_each(|index| fold_indices[index] = fold);
    }
    fold_indices
}
