//! The whole system: features, a UBM, an i-vector extractor and a back end.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::extractor::BATCH_SIZE;
use super::plda::{SpeakerModel, normalise_length};
use super::{
    Aligner, IvectorExtractor, Plda, SpeakerData, SpeakerError, SpeechSelection, create_input_error,
};
use crate::features::{FeaturePlan, Frames};
use crate::gmm::Gmm;
use crate::train::em::linalg::convert_to_f64;
use crate::train::em::{self, EmSettings};
use crate::{Reporter, SettingError};
use gmmvad_core::internal::validate_range;

/// The UBM trains on evenly spaced frames, at most this many for each Gaussian.
const MAX_FRAMES_PER_COMPONENT: usize = 2000;
const PLDA_ITERATIONS: usize = 10;

/// The size of a system, and how long it trains.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct SystemSettings {
    /// The Gaussians of the UBM.
    #[cfg_attr(feature = "cli", arg(long, short = 'k', value_name = "K", default_value_t = Self::default().components))]
    pub components: usize,
    /// The length of an i-vector.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().ivector_dim))]
    pub ivector_dim: usize,
    /// The EM iterations of the UBM, and then of the extractor.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().iterations))]
    pub iterations: usize,
    /// The seed of every random choice.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().seed))]
    pub seed: u64,
}

impl Default for SystemSettings {
    fn default() -> Self {
        Self { components: 64, ivector_dim: 100, iterations: 5, seed: 0 }
    }
}

impl SystemSettings {
    /// Validates each setting's range, for frames of dimension `dim`.
    fn validate(&self, dim: usize) -> Result<(), SettingError> {
        validate_range("components", self.components, 1..=2048)?;
        validate_range("ivector-dim", self.ivector_dim, 2..=800.min(self.components * dim))?;
        validate_range("iterations", self.iterations, 1..=1000)
    }
}

/// How two i-vectors are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// PLDA's log-likelihood ratio.
    Plda,
    /// The cosine of their angle.
    Cosine,
}

/// A trained speaker verification system.
#[derive(Debug, Clone)]
pub struct System {
    /// Absent if it was trained on an ark of features.
    pub(super) features: Option<FeaturePlan>,
    pub(super) aligner: Aligner,
    pub(super) extractor: IvectorExtractor,
    /// The mean of the training i-vectors.
    pub(super) centre: Array1<f64>,
    pub(super) plda: Plda,
    /// The CRC-32 of the system's file; computed on first use if it was not loaded from one.
    pub(super) checksum: OnceLock<u32>,
}

impl System {
    /// Trains every part on `data`. The speech is held in memory.
    pub fn train(
        data: &SpeakerData,
        speech: &SpeechSelection,
        settings: &SystemSettings,
        reporter: &dyn Reporter,
    ) -> Result<Self, SpeakerError> {
        let features = data.is_audio().then(super::create_feature_plan);
        features.iter().try_for_each(|plan| settings.validate(plan.get_dim()))?;
        let speaker_table = data.read_speaker_table()?;
        let (mut speakers, mut utterances) = (BTreeMap::<_, Vec<usize>>::new(), Vec::new());
        data.for_each_utterance(features.as_ref(), speech, reporter, Ok, |id, frames| {
            speakers.entry(&speaker_table[id]).or_default().push(utterances.len());
            utterances.push(frames);
            Ok(())
        })?;
        if speakers.len() < 2 || speakers.len() == utterances.len() {
            let message = "PLDA needs speech of two speakers, and of one in several utterances";
            return Err(create_input_error(data, message));
        }
        settings.validate(utterances[0].get_dim())?;
        let (speaker_count, utterance_count) = (speakers.len(), utterances.len());
        let frame_count = utterances.iter().map(Frames::len).sum::<usize>();
        reporter.report_status(format_args!(
            "{speaker_count} speakers, {utterance_count} utterances, {frame_count} frames"
        ));

        let aligner = Aligner::new(train_ubm(&utterances, frame_count, settings, reporter)?);
        let align =
            |frames| aligner.compute_statistics(&frames).expect("all frames have one dimension");
        let statistics: Vec<_> = utterances.into_par_iter().map(align).collect();
        let mut extractor =
            IvectorExtractor::new_random(&aligner.ubm, settings.ivector_dim, settings.seed);
        for iteration in 1..=settings.iterations {
            let gain;
            (extractor, gain) = extractor.run_em_iteration(&statistics)?;
            reporter.report_status(format_args!(
                "extractor iteration {iteration}: log-likelihood gain {gain:.4} a frame"
            ));
        }

        let ivectors = extractor.extract_ivectors(&statistics)?;
        let sum = |sum, ivector: &Vec<f32>| sum + convert_to_f64(ivector);
        let centre =
            ivectors.iter().fold(Array1::zeros(extractor.get_dim()), sum) / ivectors.len() as f64;
        let stack_ivectors = |indices: &Vec<usize>| {
            let rows =
                indices.iter().flat_map(|&index| normalise_ivector(&ivectors[index], &centre));
            Array2::from_shape_vec((indices.len(), centre.len()), rows.collect())
                .expect("whole rows")
        };
        let matrices: Vec<_> = speakers.values().map(stack_ivectors).collect();
        let plda = Plda::train(&matrices, PLDA_ITERATIONS)?;
        Ok(Self { features, aligner, extractor, centre, plda, checksum: OnceLock::new() })
    }

    /// Passes the i-vector of each utterance that has speech to `consume`, in order.
    pub fn extract_ivectors(
        &self,
        data: &SpeakerData,
        speech: &SpeechSelection,
        reporter: &dyn Reporter,
        mut consume: impl FnMut(&str, &[f32]) -> Result<(), SpeakerError>,
    ) -> Result<(), SpeakerError> {
        let align = |frames: Frames| {
            self.aligner.compute_statistics(&frames).ok_or_else(|| {
                let (actual, expected) = (frames.get_dim(), self.aligner.ubm.get_dim());
                let message = format!("expected frames of dimension {expected}, got {actual}");
                create_input_error(data, message)
            })
        };
        let mut flush = |ids: &mut Vec<String>, statistics: &mut Vec<_>| {
            let ivectors = self.extractor.extract_ivectors(&std::mem::take(statistics))?;
            ids.drain(..).zip(ivectors).try_for_each(|(id, ivector)| consume(&id, &ivector))
        };
        let (mut ids, mut statistics) = (Vec::new(), Vec::new());
        data.for_each_utterance(
            self.features.as_ref(),
            speech,
            reporter,
            align,
            |id, utterance| {
                ids.push(id.to_owned());
                statistics.push(utterance);
                let is_full = ids.len() == BATCH_SIZE * rayon::current_num_threads();
                if is_full { flush(&mut ids, &mut statistics) } else { Ok(()) }
            },
        )?;
        flush(&mut ids, &mut statistics)
    }

    pub(super) fn enrol_speaker(&self, ivectors: &[&[f32]], method: Method) -> SpeakerModel {
        let sum = |sum, ivector: &&[f32]| sum + normalise_ivector(ivector, &self.centre);
        let centre =
            ivectors.iter().fold(Array1::zeros(self.centre.len()), sum) / ivectors.len() as f64;
        match method {
            Method::Plda => self.plda.enrol_speaker(&centre, ivectors.len()),
            Method::Cosine => SpeakerModel::from_direction(centre),
        }
    }

    /// A test i-vector in the form that [`SpeakerModel`] scores.
    pub(super) fn project_ivector(&self, ivector: &[f32], method: Method) -> Array1<f64> {
        let normalised = normalise_ivector(ivector, &self.centre);
        match method {
            Method::Plda => self.plda.project_ivector(&normalised),
            Method::Cosine => normalise_length(normalised),
        }
    }
}

/// Centres an i-vector, and gives it the length expected of a standard normal one.
fn normalise_ivector(ivector: &[f32], centre: &Array1<f64>) -> Array1<f64> {
    normalise_length(convert_to_f64(ivector) - centre) * (centre.len() as f64).sqrt()
}

fn train_ubm(
    utterances: &[Frames],
    frame_count: usize,
    &SystemSettings { components, iterations, seed, .. }: &SystemSettings,
    reporter: &dyn Reporter,
) -> Result<Gmm, SpeakerError> {
    let step = frame_count.div_ceil(MAX_FRAMES_PER_COMPONENT * components);
    let mut sample = Frames::new(utterances[0].get_dim());
    for row in utterances.iter().flat_map(Frames::iter_rows).step_by(step) {
        sample.values.extend_from_slice(row);
    }
    let settings = EmSettings { components, iterations, seed, ..EmSettings::default() };
    let observe = |iteration, likelihood: f64| {
        reporter.report_status(format_args!(
            "UBM iteration {iteration}: log-likelihood {likelihood:.4} a frame"
        ))
    };
    em::fit_gmm(&sample, &settings, observe).map_err(SpeakerError::Ubm)
}
