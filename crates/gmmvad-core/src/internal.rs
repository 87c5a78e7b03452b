//! The items that the `gmmvad` crate needs for training and file input. This interface is unstable.

pub use crate::decide::decider::{Decider, SegmentCollector};
pub use crate::decide::energy::EnergyGate;
pub use crate::detect::analyzer::{ANALYSIS_BATCH_LEN, Analyzer};
pub use crate::features::samples::validate_samples;
pub use crate::gmm::mixture::get_triangle_len;
pub use crate::model::file::{get_gmm, insert_gmm};
pub use crate::settings::validate_range;

/// The forward pass of a cascade, and the names of its arrays.
pub mod cascade {
    pub use crate::decide::cascade::averages::CropAverages;
    pub use crate::decide::cascade::bank::Bank;
    pub use crate::decide::cascade::layout::{Step, Topology};
    pub use crate::decide::cascade::scoring::{
        Cascade, FEATURE_MEANS, FEATURE_SCALES, TRAINING_ODDS, get_projection_names,
    };
    pub use crate::decide::cascade::stream::CascadeStream;
}

/// The container format of model files, which checkpoints and speaker systems share.
pub mod container {
    pub use crate::model::container::{Arrays, MAGIC, decode, encode};
}

/// The batch size of the scoring kernel.
pub mod scorer {
    pub use crate::gmm::scorer::SCORING_BATCH_LEN;
}

/// Vector arithmetic.
pub mod simd {
    pub use crate::simd::{
        AlignedBuffer, Arithmetic, F32x8, LANES, dispatch, dispatch_once, exp, ln,
        prevent_loop_vectorization, sigmoid, sum_by, vectorized,
    };
}
