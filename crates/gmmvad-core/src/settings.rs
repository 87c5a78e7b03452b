//! The error for a setting outside its range.

use std::fmt::Display;
use std::ops::RangeInclusive;

/// An invalid setting.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{setting} {message}")]
pub struct SettingError {
    /// The setting's name, as in presets and options.
    pub setting: String,
    /// The expected and the actual value.
    pub message: String,
}

impl SettingError {
    /// Creates an error that is displayed as `setting` followed by `message`.
    pub fn new(setting: impl Into<String>, message: impl Into<String>) -> Self {
        Self { setting: setting.into(), message: message.into() }
    }
}

/// Fails if `value` is outside `range` or is NaN.
pub fn validate_range<T: PartialOrd + Display>(
    setting: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), SettingError> {
    if range.contains(&value) {
        return Ok(());
    }
    let (low, high) = range.into_inner();
    Err(SettingError::new(setting, format!("must be from {low} to {high}, not {value}")))
}
