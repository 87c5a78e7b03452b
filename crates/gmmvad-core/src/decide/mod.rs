//! Log-likelihoods to tracks to segments: the energy VAD, priors, votes and the segmenter.

pub(crate) mod decider;
pub(crate) mod energy;
mod evidence;
mod log_odds;
mod pooling;
pub(crate) mod prefix_sums;
mod segment;
mod segmenter;
mod tracks;

pub mod cascade;
pub(crate) use decider::{Decider, SegmentCollector};
pub use decider::{Event, Listener};
pub(crate) use energy::EnergyGate;
pub use energy::{EnergyReference, EnergySettings};
pub use evidence::Evidence;
pub(crate) use log_odds::{to_log_odds, to_probability};
pub(crate) use pooling::Pooler;
pub use pooling::Pooling;
pub(crate) use prefix_sums::PrefixSums;
pub(crate) use segment::round_to_nanoseconds;
pub use segment::{SPEECH, Segment};
pub use segmenter::SegmentRules;
pub use tracks::{Decision, Track};
