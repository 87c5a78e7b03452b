//! The temporal back end: stages of small mixtures that read averages over spans of time.
//!
//! A stage averages the features and earlier stages' outputs over fixed spans around each frame,
//! projects those averages to a few dimensions for each of its mixtures, and outputs the
//! components' posteriors. A last projection gives each track's log-odds.

pub(crate) mod averages;
pub(crate) mod bank;
pub(crate) mod layout;
mod pauses;
pub(crate) mod scoring;
mod signals;
pub(crate) mod stream;

use bank::Bank;
pub use layout::{Layout, Signal, Stage, Tap};
use layout::{Step, Topology};
pub use pauses::PauseFloor;
pub(crate) use scoring::Cascade;
pub(crate) use stream::CascadeStream;
