//! Feeds each frame's spectrum to the branches, and joins their rows by frame index.

use std::collections::VecDeque;

use super::cepstra::Cepstra;
use super::contrast::Contrast;
use super::framing::Framer;
use super::spectrum::SpectrumScratch;
use super::voicing::Voicing;
use super::{FeaturePlan, Features, SampleError, validate_samples};
use crate::simd::{AlignedBuffer, F32x8, vectorized};

/// The frames in a batch, whose spectra fit in the L1 cache.
const BATCH_FRAME_COUNT: usize = 12;

/// Turns one stream of samples into features.
pub struct Extractor {
    plan: FeaturePlan,
    sample_count: u64,
    framer: Framer,
    scratch: SpectrumScratch,
    /// The non-silence flags of the current batch.
    non_silent: Vec<bool>,
    /// A padded row for each non-silent frame of the batch. Bins that no frame writes are zero.
    power: AlignedBuffer,
    log_mel: AlignedBuffer,
    cepstra: Option<Cepstra>,
    contrast: Option<Contrast>,
    voicing: Option<Voicing>,
    /// Each branch's rows that are not yet joined with those of the other branches.
    branch_rows: [Vec<f32>; 3],
    /// The log-energies of frames that are still inside the branches.
    pending_energies: VecDeque<f32>,
}

impl Extractor {
    /// Starts a stream.
    pub fn new(plan: &FeaturePlan) -> Self {
        let settings = plan.get_settings();
        Self {
            plan: plan.clone(),
            sample_count: 0,
            framer: Framer::new(&settings.frames),
            scratch: plan.0.spectrum.create_scratch(),
            non_silent: Vec::new(),
            power: AlignedBuffer::default(),
            log_mel: AlignedBuffer::default(),
            cepstra: (settings.mfcc.cepstra > 0).then(|| Cepstra::new(settings)),
            contrast: settings
                .contrast
                .as_ref()
                .map(|contrast| Contrast::new(contrast, settings.mfcc.mel_bins)),
            voicing: settings.voicing.then(Voicing::new),
            branch_rows: Default::default(),
            pending_energies: VecDeque::new(),
        }
    }

    /// Takes samples in -1..1 and appends the frames that they complete to `out`.
    ///
    /// An error leaves the stream's state unchanged.
    pub fn push(&mut self, samples: &[f32], out: &mut Features) -> Result<(), SampleError> {
        validate_samples(samples, self.sample_count, self.plan.get_sample_rate())?;
        self.push_validated(samples, out);
        Ok(())
    }

    /// As [`push`](Self::push), without validation. Invalid samples give non-finite features.
    pub fn push_validated(&mut self, samples: &[f32], out: &mut Features) {
        self.sample_count += samples.len() as u64;
        for chunk in samples.chunks(BATCH_FRAME_COUNT * self.plan.get_shift_in_samples()) {
            self.framer.push(chunk);
            self.process_frames(false, out);
        }
    }

    /// Ends the stream and appends its last frames to `out`.
    pub fn finish(mut self, out: &mut Features) {
        self.flush(out);
    }

    /// As [`finish`](Self::finish), by reference. No samples may be pushed afterwards.
    pub fn flush(&mut self, out: &mut Features) {
        self.process_frames(true, out);
    }

    fn process_frames(&mut self, is_final: bool, out: &mut Features) {
        let tables = &*self.plan.0;
        let pending_count = self.pending_energies.len();
        self.non_silent.clear();
        let (stride, mut spectrum_count) = ((tables.bin_count + 1).next_multiple_of(F32x8::LEN), 0);
        let frame_count = self.framer.count_ready_frames(is_final);
        if frame_count == 0 && !is_final {
            return;
        }
        self.power.set_len(frame_count * stride);
        vectorized!(|arithmetic| for _ in 0..frame_count {
            let (frame, power) =
                (self.framer.next_frame(), &mut self.power[spectrum_count * stride..]);
            let log_energy =
                tables.spectrum.analyse_frame(frame, &mut self.scratch, power, arithmetic);
            spectrum_count += usize::from(log_energy.is_some());
            self.non_silent.push(log_energy.is_some());
            self.pending_energies.push_back(log_energy.unwrap_or(f32::NEG_INFINITY));
        });
        let spectra = (0..spectrum_count).map(|row| &self.power[row * stride..][..stride]);
        tables.mel.compute_log_energies(spectra.clone(), &mut self.log_mel);

        let [cepstra, contrast, voicing] = &mut self.branch_rows;
        if let (Some(branch), Some(transform)) = (&mut self.cepstra, &tables.cepstra) {
            let energies = self
                .pending_energies
                .range(pending_count..)
                .copied()
                .filter(|energy| energy.is_finite());
            branch.push(transform, &self.log_mel, energies, is_final, cepstra);
        }
        if let (Some(branch), Some(transform)) = (&mut self.contrast, &tables.contrast) {
            branch.push(transform, &self.non_silent, &self.log_mel, is_final, contrast);
        }
        if let (Some(branch), Some(comb)) = (&mut self.voicing, &tables.voicing) {
            let spectra = spectra.map(|power| &power[..tables.bin_count]);
            branch.push(comb, &self.non_silent, spectra, voicing);
        }
        self.join_branches(out);
    }

    /// Moves to `out` the frames that every branch has finished, and the silence among them.
    fn join_branches(&mut self, out: &mut Features) {
        let dims = self.plan.get_branch_dims();
        let counts =
            self.branch_rows.iter().zip(dims).filter_map(|(rows, dim)| rows.len().checked_div(dim));
        let (completed_count, mut joined_count) = (counts.min().unwrap_or(0), 0);
        while let Some(&energy) = self.pending_energies.front() {
            if energy.is_finite() {
                if joined_count == completed_count {
                    break;
                }
                for (rows, dim) in self.branch_rows.iter().zip(dims).filter(|(_, dim)| *dim > 0) {
                    out.non_silent.values.extend_from_slice(&rows[joined_count * dim..][..dim]);
                }
                joined_count += 1;
            }
            out.log_energy.push(energy);
            self.pending_energies.pop_front();
        }
        for (rows, dim) in self.branch_rows.iter_mut().zip(dims) {
            rows.drain(..joined_count * dim);
        }
    }
}
