//! The core's streaming detector, for this crate's [`Model`].

use std::ops::{Deref, DerefMut};

use super::DetectError;
use crate::decide::{Event, Listener};
use crate::model::Model;

/// Finds segments in one stream of mono samples: see [`gmmvad_core::Detector`], to which it derefs.
#[derive(Debug)]
pub struct Detector(gmmvad_core::Detector);

impl Detector {
    /// Starts a stream whose samples come at `sample_rate` Hz.
    pub fn new(model: &Model, sample_rate: u32) -> Result<Self, DetectError> {
        Ok(Self(gmmvad_core::Detector::new(model, sample_rate)?))
    }

    /// Ends the stream and returns its last events, which close any open segment.
    #[must_use = "the last segments are only reported here"]
    pub fn finish(self) -> Vec<Event> {
        self.0.finish()
    }

    /// As [`finish`](Self::finish), but passes events and frame scores to `listener`.
    pub fn finish_to(self, listener: &mut impl Listener) {
        self.0.finish_to(listener);
    }
}

impl Deref for Detector {
    type Target = gmmvad_core::Detector;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Detector {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
