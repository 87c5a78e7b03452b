//! Hits, false alarms and misses, and the ratios derived from them.

use std::collections::BTreeMap;
use std::ops::AddAssign;

/// The result of comparing a hypothesis with a reference. A ratio with a denominator of 0 is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// True positives.
    pub hits: u64,
    /// False positives.
    pub false_alarms: u64,
    /// False negatives.
    pub misses: u64,
}

impl Counts {
    /// Returns `hits / (hits + false_alarms)`.
    pub fn compute_precision(&self) -> f64 {
        divide_or_zero(self.hits, self.hits + self.false_alarms)
    }

    /// Returns `hits / (hits + misses)`.
    pub fn compute_recall(&self) -> f64 {
        divide_or_zero(self.hits, self.hits + self.misses)
    }

    /// Returns the harmonic mean of precision and recall.
    pub fn compute_f1(&self) -> f64 {
        divide_or_zero(2 * self.hits, 2 * self.hits + self.false_alarms + self.misses)
    }

    /// Returns the sum of misses and false alarms.
    pub fn count_errors(&self) -> u64 {
        self.misses + self.false_alarms
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.hits += other.hits;
        self.false_alarms += other.false_alarms;
        self.misses += other.misses;
    }
}

/// Counts by class, for one recording or pooled over many.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The counts of each class of the reference or the hypothesis.
    pub classes: BTreeMap<String, Counts>,
    /// Misses that coincide with a false alarm of another class; the error rate counts each pair once.
    pub substitutions: u64,
}

impl Tally {
    /// Returns the counts of `class`, which are 0 if it does not occur.
    pub fn get_class(&self, class: &str) -> Counts {
        self.classes.get(class).copied().unwrap_or_default()
    }

    /// Returns the sum of the counts of all classes.
    pub fn sum_classes(&self) -> Counts {
        let mut overall = Counts::default();
        self.classes.values().for_each(|&counts| overall += counts);
        overall
    }

    /// Adds the counts of `other`, multiplied by `weight`.
    pub fn add_weighted(&mut self, other: &Self, weight: u64) {
        for (class, counts) in &other.classes {
            let [hits, false_alarms, misses] =
                [counts.hits, counts.false_alarms, counts.misses].map(|count| count * weight);
            let counts = Counts { hits, false_alarms, misses };
            match self.classes.get_mut(class) {
                Some(sum) => *sum += counts,
                None => drop(self.classes.insert(class.clone(), counts)),
            }
        }
        self.substitutions += other.substitutions * weight;
    }
}

fn divide_or_zero(numerator: u64, denominator: u64) -> f64 {
    numerator as f64 / denominator.max(1) as f64
}
