//! Warnings about damaged and truncated recordings.

/// The damage found in a recording, reported in one warning for each kind.
#[derive(Default)]
pub(in crate::audio) struct DamageLog {
    /// The time of the first damage that silence of the exact duration replaced.
    first_filled_time: Option<f64>,
    /// The time of the first damage of unknown duration, and the seconds of silence put there.
    first_shift: Option<(f64, f64)>,
    shift_count: usize,
}

impl DamageLog {
    /// Records damage at `time` that leaves later times correct.
    pub fn record_filled(&mut self, time: f64) {
        self.first_filled_time.get_or_insert(time);
    }

    /// Records damage at `time` whose duration is unknown, and estimated as `filled_seconds`.
    pub fn record_shift(&mut self, time: f64, filled_seconds: f64) {
        self.first_shift.get_or_insert((time, filled_seconds));
        self.shift_count += 1;
    }

    pub fn has_shift(&self) -> bool {
        self.first_shift.is_some()
    }

    pub fn format_filled(time: f64) -> String {
        format!("damaged data, first at {time:.3} s, was read as silence")
    }

    pub fn report_warnings(&self, warnings: &mut Vec<String>) {
        warnings.extend(self.first_filled_time.map(Self::format_filled));
        let Some((time, filled_seconds)) = self.first_shift else { return };
        let action = match filled_seconds {
            0.0 => "was skipped".to_owned(),
            _ => format!("was read as an estimated {filled_seconds:.3} s of silence"),
        };
        let others = match self.shift_count - 1 {
            0 => String::new(),
            count => format!(", and {count} more damaged ranges follow"),
        };
        warnings.push(format!(
            "damaged data at {time:.3} s {action}{others}; \
             the format does not state the lost duration, so later times may shift"
        ));
    }
}

/// Returns the warning for a file that ends after `actual` of its `declared` seconds.
pub(super) fn format_truncation_warning(actual: f64, declared: Option<f64>) -> String {
    let declared = declared.map_or_default(|seconds| format!(" of {seconds:.3} s"));
    format!("the file is shorter than it claims: it is truncated at {actual:.3} s{declared}")
}
