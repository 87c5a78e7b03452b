//! Unsupervised clustering: recordings are segmented into units, which k-means clusters.

use std::io;
use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::TrainError;
use super::em::kmeans::{KMeansSettings, assign_clusters};
use super::spool::{FrameSpool, SpooledFeatures};
use crate::audio::{ReadOptions, Source};
use crate::decide::{Decision, Evidence, SegmentRules, Track};
use crate::detect::{AudioResult, read_blocks};
use crate::features::{Extractor, FeaturePlan, Features};
use crate::files::FileError;
use crate::labels::Segment;
use gmmvad_core::internal::{Decider, SegmentCollector, validate_range};

/// A unit is described by its log length and its mean features in this many parts.
const PART_COUNT: usize = 3;
/// A recording whose low and high log-energy levels differ by less (9 dB) has no units.
const MIN_CONTRAST: f32 = 2.0;
/// The maximum number of units that k-means is fitted on.
const MAX_FITTED_UNITS: usize = 10_000;

/// The settings of segmentation and clustering.
#[derive(Debug, Clone, PartialEq)]
pub struct ClusterSettings {
    /// The number of clusters.
    pub clusters: usize,
    /// The energy threshold, between a recording's low level (0) and its high level (1).
    pub level: f32,
    /// The segment rules for frames above the threshold.
    pub rules: SegmentRules,
    /// For sound without pauses: units are windows of this many seconds instead.
    pub window: Option<f64>,
    /// Adjacent units of one cluster are merged across gaps of up to this many seconds.
    pub join: f64,
    /// The seed of k-means.
    pub seed: u64,
}

impl Default for ClusterSettings {
    fn default() -> Self {
        let rules = SegmentRules { min_speech: 0.02, min_silence: 0.006, ..Default::default() };
        Self { clusters: 8, level: 0.25, rules, window: None, join: 0.0, seed: 0 }
    }
}

/// The units of one recording.
#[derive(Debug, Clone, Default)]
pub struct Units {
    segments: Vec<Segment>,
    descriptors: Vec<f32>,
}

/// Segments recordings and clusters their units.
#[derive(Debug)]
pub struct Clusterer {
    settings: ClusterSettings,
    plan: FeaturePlan,
    decision: Arc<Decision>,
}

impl Clusterer {
    /// Validates `settings`. Units are described by the plan's cepstra, or by all its features if it has none.
    pub fn new(settings: ClusterSettings, plan: FeaturePlan) -> Result<Self, TrainError> {
        validate_range("clusters", settings.clusters, 1..=1000)?;
        validate_range("level", settings.level, 0.0..=1.0)?;
        validate_range("window", settings.window.unwrap_or(1.0), plan.get_frame_shift()..=3600.0)?;
        validate_range("join", settings.join, 0.0..=3600.0)?;
        let (tracks, rules) = (vec![Track::new("unit", 0.5)], settings.rules.clone());
        let decision = Decision { overlap: true, tracks, rules, ..Decision::default() };
        decision.validate(plan.get_frame_shift())?;
        Ok(Self { settings, plan, decision: Arc::new(decision) })
    }

    /// Segments a recording, and computes a descriptor for each unit. The threshold is known only at
    /// the end, so the frames of a long recording are spooled to a temporary file.
    pub fn extract_units(
        &self,
        source: &Source,
        options: &ReadOptions,
    ) -> Result<AudioResult<Units>, TrainError> {
        let cepstra = self.plan.get_settings().mfcc.cepstra;
        let mut frames =
            SpooledFeatures::new(if cepstra > 0 { cepstra } else { self.plan.get_dim() });
        let mut extractor = Extractor::new(&self.plan);
        let (mut features, mut write_result) = (Features::new(self.plan.get_dim()), Ok(()));
        let audio_result = read_blocks(source, options, &self.plan, |samples, _| {
            if write_result.is_ok() {
                extractor.push_validated(samples, &mut features);
                write_result = frames.drain_features(&mut features);
            }
            write_result.is_ok()
        })?;
        extractor.finish(&mut features);
        let units = write_result
            .and_then(|()| frames.drain_features(&mut features))
            .and_then(|()| self.describe_units(&mut frames, audio_result.duration))
            .map_err(FileError::with_path(&std::env::temp_dir()))?;
        Ok(audio_result.map(|()| units))
    }

    fn describe_units(&self, frames: &mut SpooledFeatures, duration: f64) -> io::Result<Units> {
        let segments = match self.settings.window {
            Some(window) => split_into_windows(window, duration),
            None => self.find_loud_segments(&mut frames.log_energies, duration)?,
        };
        let (shift, frame_count) = (self.plan.get_frame_shift(), frames.log_energies.row_count);
        let mut units = Units::default();
        for segment in segments {
            let [start, end] = [segment.start, segment.end]
                .map(|time| ((time / shift).round() as usize).min(frame_count));
            let rows = frames.count_rows_before(start)?..frames.count_rows_before(end)?;
            if rows.is_empty() {
                continue;
            }
            for part in 0..PART_COUNT {
                let start = rows.start + part * rows.len() / PART_COUNT;
                let end = rows.start + ((part + 1) * rows.len()).div_ceil(PART_COUNT);
                units.descriptors.extend(frames.compute_mean(start..end)?);
            }
            let length = self.settings.window.map_or(rows.len() as f32, |_| 1.0);
            units.descriptors.push(length.ln());
            units.segments.push(segment);
        }
        Ok(units)
    }

    fn find_loud_segments(
        &self,
        log_energies: &mut FrameSpool,
        duration: f64,
    ) -> io::Result<Vec<Segment>> {
        let Some((low, high)) = estimate_levels(log_energies)? else { return Ok(Vec::new()) };
        let threshold = low + self.settings.level * (high - low);
        let mut decider = Decider::new(self.decision.clone(), self.plan.get_frame_shift());
        let (mut segments, mut evidence) = (SegmentCollector::default(), Evidence::new(1));
        log_energies.read_rows(0..log_energies.row_count, |block| {
            evidence.clear();
            let margins = block.iter().map(|energy| (energy - threshold).max(-100.0));
            evidence.values.values.extend(margins);
            evidence.voiced.resize(block.len(), true);
            decider.push(&evidence, duration, &mut segments);
        })?;
        decider.finish(duration, &mut segments);
        Ok(segments.into_sorted())
    }

    /// Returns each recording's segments, labelled `cluster_1` onwards by descending cluster size.
    pub fn cluster_units(&self, recordings: &[Units]) -> Result<Vec<Vec<Segment>>, TrainError> {
        let count: usize = recordings.iter().map(|units| units.segments.len()).sum();
        let ClusterSettings { clusters: cluster_count, seed, join, .. } = self.settings;
        if count < cluster_count {
            let message = format!(
                "it has {count} separate sounds, too few for {cluster_count} clusters; lower -k or, \
                 for sound without pauses, give --window"
            );
            return Err(TrainError::from_message("the audio", message));
        }
        let descriptors = recordings.iter().flat_map(|units| &units.descriptors);
        let values: Vec<f64> = descriptors.copied().map(f64::from).collect();
        let (dim, max_fitted_rows) = (values.len() / count, MAX_FITTED_UNITS);
        let rows = Array2::from_shape_vec((count, dim), values).expect("whole rows");
        let deviation = rows.std_axis(Axis(0), 0.0).mapv(|value| value.max(1e-3));
        let standardised = (&rows - rows.sum_axis(Axis(0)) / count as f64) / deviation;

        let settings = KMeansSettings {
            cluster_count,
            seed,
            run_count: 8,
            max_iterations: 30,
            max_fitted_rows,
        };
        let assignments = assign_clusters(&Vec::from_iter(standardised), dim, &settings)?;
        let mut names = name_clusters_by_size(&assignments).into_iter();
        let label_units = |units: &Units| {
            let mut segments = units.segments.clone();
            segments.iter_mut().zip(&mut names).for_each(|(segment, name)| segment.label = name);
            segments.dedup_by(|next, last| {
                let is_joined = next.label == last.label && next.start - last.end <= join;
                last.end = if is_joined { next.end } else { last.end };
                is_joined
            });
            segments
        };
        Ok(recordings.iter().map(label_units).collect())
    }
}

fn split_into_windows(seconds: f64, duration: f64) -> Vec<Segment> {
    let count = (duration / seconds).round().max(1.0) as usize;
    let get_time = |index| if index == count { duration } else { index as f64 * seconds };
    (0..count).map(|index| Segment::new(get_time(index), get_time(index + 1), "")).collect()
}

/// Returns the low and high log-energy levels by 2-means, if they differ by [`MIN_CONTRAST`].
fn estimate_levels(log_energies: &mut FrameSpool) -> io::Result<Option<(f32, f32)>> {
    // The means of the finite log-energies up to `boundary`, and of those above it.
    let mut compute_means = |boundary: f32| {
        let mut totals = [(0.0, 0.0); 2];
        log_energies.read_rows(0..log_energies.row_count, |block| {
            for &energy in block.iter().filter(|energy| energy.is_finite()) {
                let (sum, count) = &mut totals[usize::from(energy > boundary)];
                *sum += f64::from(energy);
                *count += 1.0;
            }
        })?;
        io::Result::Ok(totals.map(|(sum, count)| (sum / count) as f32))
    };
    let [mut low, mut high] = [compute_means(f32::MAX)?[0]; 2];
    for _ in 0..10 {
        [low, high] = compute_means((low + high) / 2.0)?;
    }
    Ok((high - low >= MIN_CONTRAST).then_some((low, high)))
}

fn name_clusters_by_size(assignments: &[usize]) -> Vec<String> {
    let mut sizes = vec![0; assignments.iter().max().map_or(0, |max| max + 1)];
    assignments.iter().for_each(|&cluster| sizes[cluster] += 1);
    let compute_rank =
        |a: usize| (0..sizes.len()).filter(|&b| (sizes[b], a) > (sizes[a], b)).count();
    let ranks: Vec<usize> = (0..sizes.len()).map(compute_rank).collect();
    assignments.iter().map(|&cluster| format!("cluster_{}", ranks[cluster] + 1)).collect()
}
