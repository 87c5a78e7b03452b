//! The MUSAN paper's branch: MFCCs, their deltas, and the sliding mean.

use super::FeatureSettings;
use super::deltas::Deltas;
use super::mean::SlidingMean;
use crate::simd::{AlignedBuffer, Projection};

/// Digitally silent frames never reach this branch, so they change no other frame.
#[derive(Debug)]
pub(super) struct Cepstra {
    use_energy: bool,
    mel_bins: usize,
    deltas: Deltas,
    mean: SlidingMean,
    static_cepstra: AlignedBuffer,
    with_deltas: Vec<f32>,
}

impl Cepstra {
    pub fn get_dim(settings: &FeatureSettings) -> usize {
        settings.mfcc.cepstra * (settings.deltas.delta_order + 1)
    }

    pub fn new(settings: &FeatureSettings) -> Self {
        Self {
            use_energy: settings.mfcc.use_energy,
            mel_bins: settings.mfcc.mel_bins,
            deltas: Deltas::new(&settings.deltas, settings.mfcc.cepstra),
            mean: SlidingMean::new(&settings.mean, Self::get_dim(settings)),
            static_cepstra: AlignedBuffer::default(),
            with_deltas: Vec::new(),
        }
    }

    /// Consumes a row of `log_mel` and a log-energy for each frame, and appends the completed rows.
    pub fn push(
        &mut self,
        transform: &Projection,
        log_mel: &[f32],
        log_energies: impl Iterator<Item = f32>,
        is_final: bool,
        out: &mut Vec<f32>,
    ) {
        transform.apply(log_mel, log_mel.len() / self.mel_bins, &mut self.static_cepstra);
        if self.use_energy {
            for (row, energy) in
                self.static_cepstra.chunks_mut(transform.get_output_count()).zip(log_energies)
            {
                row[0] = energy;
            }
        }
        self.with_deltas.clear();
        self.deltas.push(&self.static_cepstra, is_final, &mut self.with_deltas);
        self.mean.push(&self.with_deltas, is_final, out);
    }
}
