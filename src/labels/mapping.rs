//! Renaming and filtering classes.

/// Rules that rename classes, and the classes to keep afterwards. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelMap {
    /// Patterns and their new names. The first pattern that matches applies, one `*` in it matches
    /// any text, and an empty new name drops the class.
    pub rules: Vec<(String, String)>,
    /// The classes to keep, by their new names; all of them if this is empty.
    pub keep: Vec<String>,
}

fn matches_pattern(pattern: &str, label: &str) -> bool {
    match pattern.split_once('*') {
        Some((prefix, suffix)) => {
            label.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
        }
        None => pattern == label,
    }
}

impl LabelMap {
    /// Returns the new name of `label`, or `None` if a rule drops it.
    pub fn map_label(&self, label: &str) -> Option<String> {
        Some(self.find_rule(label).map_or(label, |(_, name)| name))
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
    }

    /// Whether the first rule that matches `label` has a `*` in its pattern.
    pub(crate) fn matches_by_wildcard(&self, label: &str) -> bool {
        self.find_rule(label).is_some_and(|(pattern, _)| pattern.contains('*'))
    }

    fn find_rule(&self, label: &str) -> Option<&(String, String)> {
        self.rules.iter().find(|(pattern, _)| matches_pattern(pattern, label))
    }

    /// Whether the class `name` is kept.
    pub fn is_kept(&self, name: &str) -> bool {
        self.keep.is_empty() || self.keep.iter().any(|pattern| matches_pattern(pattern, name))
    }

    /// Returns the rules' patterns that match none of `labels`, and so are probably mistyped.
    pub(crate) fn find_unmatched_rules(&self, labels: &[String]) -> Vec<&str> {
        find_unmatched_patterns(self.rules.iter().map(|(pattern, _)| pattern), labels)
    }

    /// Returns the classes to keep that match none of `names`.
    pub(crate) fn find_absent_classes(&self, names: &[String]) -> Vec<&str> {
        find_unmatched_patterns(self.keep.iter(), names)
    }
}

fn find_unmatched_patterns<'a>(
    patterns: impl Iterator<Item = &'a String>,
    labels: &[String],
) -> Vec<&'a str> {
    let is_unmatched = |pattern: &&str| !labels.iter().any(|label| matches_pattern(pattern, label));
    patterns.map(String::as_str).filter(is_unmatched).collect()
}
