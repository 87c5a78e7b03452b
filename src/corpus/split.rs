//! Holding out part of a corpus, so that no speaker, artist or recording is in both parts.

use std::collections::{BTreeMap, BTreeSet};

use super::{CorpusError, Dataset, Recording};

/// The fraction of each class's recordings to hold out, where the corpus does not say which.
const HELD_OUT_FRACTION: f64 = 0.2;

/// One part of a split dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Part {
    /// The training recordings.
    Train,
    /// The held-out recordings.
    Test,
}

impl Dataset {
    /// Returns one part of a dataset of [`Layout::Classes`](super::Layout::Classes).
    ///
    /// The `part` column of `CREDITS.tsv` decides, if it holds anything out. Otherwise about a fifth
    /// of each class is: whole speakers or artists where they are named, and else recordings.
    pub fn select_part(&self, part: Part) -> Result<Self, CorpusError> {
        let is_listed = self.recordings.iter().any(|recording| recording.part == Some(Part::Test));
        let held_out_groups =
            if is_listed { BTreeSet::new() } else { self.choose_held_out_groups()? };
        let is_test = |recording: &Recording| match is_listed {
            true => recording.part == Some(Part::Test),
            false => held_out_groups.contains(&get_group_key(recording)),
        };
        let mut dataset = self.clone();
        dataset.recordings.retain(|recording| is_test(recording) == (part == Part::Test));
        for class in self.list_classes() {
            let recordings = self.list_class_recordings(class);
            let has_groups = recordings.iter().any(|recording| recording.group.is_some());
            let criterion = match (is_listed, has_groups) {
                (true, _) => "as CREDITS.tsv lists",
                (false, true) => "by speaker or artist",
                (false, false) => "by recording",
            };
            let test_count = recordings.iter().filter(|recording| is_test(recording)).count();
            let counts = format!("{test_count} of {}", recordings.len());
            dataset.add_note(format!("{class}: {counts} recordings are held out, {criterion}"));
        }
        Ok(dataset)
    }

    fn choose_held_out_groups(&self) -> Result<BTreeSet<String>, CorpusError> {
        let mut is_group_held_out = BTreeMap::new();
        for class in self.list_classes() {
            let recordings = self.list_class_recordings(class);
            let mut sizes = BTreeMap::new();
            for group in recordings.iter().copied().map(get_group_key) {
                // The checksum orders groups pseudo-randomly, independently of the machine.
                *sizes.entry((crc32fast::hash(group.as_bytes()), group)).or_insert(0) += 1;
            }
            if sizes.len() < 2 {
                let message = format!(
                    "{class} has one speaker, artist or recording, so none can be held out; add more, or give a test set"
                );
                return Err(CorpusError::from_message(&self.path, message));
            }
            let min_size = sizes.values().copied().min().unwrap_or(1);
            let mut remaining_count =
                min_size.max((HELD_OUT_FRACTION * recordings.len() as f64).round() as usize);
            for ((_, group), size) in sizes {
                if *is_group_held_out.entry(group).or_insert(size <= remaining_count) {
                    remaining_count = remaining_count.saturating_sub(size);
                }
            }
        }
        is_group_held_out.retain(|_, is_held_out| *is_held_out);
        Ok(is_group_held_out.into_keys().collect())
    }
}

fn get_group_key(recording: &Recording) -> String {
    recording.get_group_name().to_lowercase()
}
