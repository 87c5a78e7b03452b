//! Which signals each stage reads, over which spans of frames.

use serde::{Deserialize, Serialize};

use super::{Bank, PauseFloor};
use crate::settings::{SettingError, validate_range};
use crate::simd::F32x8;

/// A per-frame vector that stages can read. Stages count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// The standardised features.
    Features,
    /// The projection that an earlier stage gave its mixtures.
    Projection(usize),
    /// The posteriors of an earlier stage's components.
    Posteriors(usize),
}

/// Averages of one signal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tap {
    /// What is averaged.
    pub signal: Signal,
    /// The first and last frame of each average, relative to the current one. Digital silence and
    /// time outside the recording count as zeros.
    pub spans: Vec<(i32, i32)>,
}

/// Parallel mixtures, each on a separate projection of the same averages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// The number of mixtures, a multiple of 8. With none, the stage is only a projection.
    pub mixtures: usize,
    /// The dimensions of each mixture (4, 6 or 8), or of a stage without mixtures.
    pub dim: usize,
    /// The averages that are its input.
    pub taps: Vec<Tap>,
}

/// The shape of a cascade.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Layout {
    /// The rows of scores for each frame of features: 2 gives 10 ms scores from 20 ms frames.
    pub scores_per_frame: usize,
    /// What the tracks' log-odds are projected from.
    pub output: Vec<Tap>,
    /// A floor under the `speech` track's probability in its pauses.
    pub pause_floor: Option<PauseFloor>,
    /// The stages, in order.
    pub stages: Vec<Stage>,
}

/// One average among a step's inputs.
#[derive(Debug, Clone, Copy)]
pub struct Average {
    /// An index into [`Topology::widths`].
    pub signal: usize,
    /// The first frame, relative to the current one.
    pub first: isize,
    /// The last frame, inclusive.
    pub last: isize,
}

/// A stage, or the output, with its computed sizes.
#[derive(Debug, Clone)]
pub struct Step {
    /// The inputs, sorted by signal.
    pub averages: Vec<Average>,
    /// The number of input values.
    pub input_count: usize,
    /// The number of projected values.
    pub output_count: usize,
    /// The shape of the mixtures.
    pub bank: Bank,
}

/// A validated layout with resolved signal indices.
#[derive(Debug, Clone)]
pub struct Topology {
    /// The values in a frame of each signal: the features, then each step's projection and posteriors.
    pub widths: Vec<usize>,
    /// The frames by which each signal lags the features.
    pub delays: Vec<usize>,
    /// The stages, followed by the output.
    pub steps: Vec<Step>,
    /// The future frames that the output depends on.
    pub look_ahead: usize,
}

impl Topology {
    /// The signals that a step writes: its projection and its posteriors.
    pub fn get_output_signals(step: usize) -> [usize; 2] {
        [1 + 2 * step, 2 + 2 * step]
    }

    /// Whether `signal` is the posteriors of a step.
    pub fn is_posterior_signal(signal: usize) -> bool {
        signal > 0 && signal.is_multiple_of(2)
    }
}

impl Layout {
    /// This layout with its pause floor on the `speech` track, or without one if `tracks` has none.
    pub fn bind_pause_floor(&self, tracks: &[&str]) -> Self {
        let speech_index = tracks.iter().position(|&track| track == crate::decide::SPEECH);
        let floor = self.pause_floor.clone().zip(speech_index);
        Self {
            pause_floor: floor.map(|(floor, track)| PauseFloor { track, ..floor }),
            ..self.clone()
        }
    }

    /// Validates this layout and resolves it for the given feature, component and track counts.
    #[doc(hidden)]
    pub fn build_topology(
        &self,
        feature_dim: usize,
        components: usize,
        tracks: usize,
    ) -> Result<Topology, SettingError> {
        validate_range("scores-per-frame", self.scores_per_frame, 1..=8)?;
        validate_range("the number of stages", self.stages.len(), 0..=32)?;
        validate_range("a stage's components", components, 1..=64)?;
        self.pause_floor.iter().try_for_each(|floor| floor.validate(tracks))?;
        let output =
            Stage { mixtures: 0, dim: tracks * self.scores_per_frame, taps: self.output.clone() };
        let mut topology = Topology {
            widths: vec![feature_dim],
            delays: vec![0],
            steps: Vec::new(),
            look_ahead: 0,
        };
        let mut history_len = 0;
        for (index, stage) in self.stages.iter().chain([&output]).enumerate() {
            let name = if index < self.stages.len() {
                format!("stage {index}")
            } else {
                "the output".into()
            };
            let step = stage.build_step(&topology.widths, components).map_err(|error| {
                SettingError::new(format!("{name}: {}", error.setting), error.message)
            })?;
            let input_delays = step
                .averages
                .iter()
                .map(|average| topology.delays[average.signal] as isize + average.last);
            let delay = input_delays.fold(0, isize::max);
            topology.delays.extend([delay as usize; 2]);
            for average in &step.averages {
                let width = topology.widths[average.signal].next_multiple_of(F32x8::LEN);
                history_len += width as u64 * (delay - average.first + 1) as u64;
            }
            validate_range("the values that a stream retains", history_len, 0..=1 << 26)?;
            topology.look_ahead = delay as usize;
            topology.widths.extend([step.output_count, step.bank.get_posterior_count()]);
            topology.steps.push(step);
        }
        Ok(topology)
    }
}

impl Stage {
    fn build_step(&self, widths: &[usize], components: usize) -> Result<Step, SettingError> {
        validate_range("mixtures", self.mixtures, 0..=256)?;
        validate_range("dim", self.dim, 1..=1024)?;
        if self.mixtures > 0
            && !(self.mixtures.is_multiple_of(F32x8::LEN) && Bank::DIMS.contains(&self.dim))
        {
            return Err(SettingError::new(
                "mixtures",
                "must be a multiple of 8, each of 4, 6 or 8 dimensions",
            ));
        }
        let mut averages = Vec::new();
        for Tap { signal, spans } in &self.taps {
            let index = match *signal {
                Signal::Features => 0,
                Signal::Projection(stage) => {
                    Topology::get_output_signals(stage.min(widths.len()))[0]
                }
                Signal::Posteriors(stage) => {
                    Topology::get_output_signals(stage.min(widths.len()))[1]
                }
            };
            if widths.get(index).is_none_or(|&width| width == 0) {
                return Err(SettingError::new(
                    format!("{signal:?}"),
                    "is not given by an earlier stage",
                ));
            }
            for &(first, last) in spans {
                validate_range("a span's first frame", first, -2000..=1000)?;
                validate_range("a span's last frame", last, first..=1000)?;
                averages.push(Average {
                    signal: index,
                    first: first as isize,
                    last: last as isize,
                });
            }
        }
        averages.sort_by_key(|average| average.signal);
        let inputs =
            averages.iter().map(|average| widths[average.signal]).fold(0, usize::saturating_add);
        validate_range("the number of inputs", inputs, 1..=16_384)?;
        let bank =
            Bank { mixture_count: self.mixtures, component_count: components, dim: self.dim };
        Ok(Step {
            averages,
            input_count: inputs,
            output_count: self.dim * self.mixtures.max(1),
            bank,
        })
    }
}
