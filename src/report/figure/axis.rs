//! Axis ticks.

use std::ops::Range;

/// The intervals between time ticks in milliseconds. Longer ones are multiples of the last.
const TIME_STEPS_MS: [u64; 22] = [
    1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, 10_000, 15_000, 30_000, 60_000,
    120_000, 300_000, 600_000, 900_000, 1_800_000, 3_600_000,
];

/// Returns up to eight round values, from 0 to the first that is at least `max`.
pub fn compute_linear_ticks(max: f64) -> Vec<f64> {
    let max = max.max(0.01);
    let decade = 10f64.powf((max / 7.0).log10().floor());
    let factor = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade * 7.0 >= max);
    let step = decade * factor.unwrap_or(10.0);
    (0..=(max / step).ceil() as u32)
        .map(|index| (f64::from(index) * step * 1e6).round() / 1e6)
        .collect()
}

/// Returns the unit, and up to about `max_count` round times in `span` with their labels.
pub fn compute_time_ticks(
    span: &Range<f64>,
    max_count: usize,
) -> (&'static str, Vec<(f64, String)>) {
    let min_step = ((span.end - span.start) * 1e3 / max_count as f64).ceil() as u64;
    let step = TIME_STEPS_MS.into_iter().find(|&step| step >= min_step);
    let step = step.unwrap_or(min_step.next_multiple_of(TIME_STEPS_MS[TIME_STEPS_MS.len() - 1]));
    let decimals = 3 - step.ilog10().min(3) as usize;
    let unit = match span.end {
        ..=120.0 => "seconds",
        ..3600.0 => "min:s",
        _ => "h:min:s",
    };
    let format_label = |ms: u64| {
        let (seconds, minutes) = (ms / 1000, ms / 60_000);
        let fraction = format!(".{:03}", ms % 1000);
        let fraction = if decimals == 0 { "" } else { &fraction[..=decimals] };
        match unit {
            "seconds" => format!("{seconds}{fraction}"),
            "min:s" => format!("{minutes}:{:02}{fraction}", seconds % 60),
            _ => format!("{}:{:02}:{:02}{fraction}", minutes / 60, minutes % 60, seconds % 60),
        }
    };
    let [first, last] = [span.start, span.end].map(|time| (time * 1e3).round() as u64);
    let ticks = (first.next_multiple_of(step)..=last).step_by(step as usize);
    (unit, ticks.map(|ms| (ms as f64 / 1e3, format_label(ms))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_label_format_depends_on_the_span() {
        let get_labels = |span: Range<f64>| -> Vec<String> {
            compute_time_ticks(&span, 3).1.into_iter().map(|(_, label)| label).collect()
        };
        assert_eq!(get_labels(0.0..1.2), ["0.0", "0.5", "1.0"]);
        assert_eq!(get_labels(750.0..780.0), ["12:30", "12:40", "12:50", "13:00"]);
        assert_eq!(get_labels(3599.99..3600.03), ["1:00:00.00", "1:00:00.02"]);
        assert_eq!(get_labels(0.0..36000.0), ["0:00:00", "4:00:00", "8:00:00"]);
    }
}
