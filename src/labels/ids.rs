//! Deriving recording ids from the names in label files.

use std::collections::{BTreeMap, HashMap};

use crate::recording_id::{RecordingPath, qualify_ids, split_media_extension};

/// Whether `name` is that of an audio or video file.
pub(super) fn is_media_file(name: &str) -> bool {
    split_media_extension(name).1.is_some()
}

/// Returns the last component of a Unix or Windows `path`.
pub(super) fn get_file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Returns the entry of `id` or, if `id` is the path of an audio file, that of its stem.
pub(super) fn find_by_id<'a, T>(map: &'a BTreeMap<String, T>, id: &str) -> Option<&'a T> {
    map.get(id).or_else(|| match split_media_extension(id) {
        (path, Some(_)) => map.get(get_file_name(path)),
        (_, None) => None,
    })
}

/// Returns the id of each of the distinct `names`. `is_path` marks paths that have no extension.
///
/// Paths that share a stem are qualified as audio inputs are. A name whose id would still collide
/// with another is unchanged.
pub(super) fn derive_ids<'a>(
    names: impl Iterator<Item = &'a str>,
    is_path: impl Fn(&str) -> bool,
) -> HashMap<String, String> {
    let mut by_stem: HashMap<String, Vec<(&str, RecordingPath)>> = HashMap::new();
    for name in names {
        let path = match is_media_file(name) || is_path(name) {
            true => RecordingPath::parse(name),
            false => RecordingPath { stem: name.to_owned(), ..RecordingPath::default() },
        };
        by_stem.entry(path.stem.clone()).or_default().push((name, path));
    }
    let mut ids: Vec<(&str, String)> = Vec::new();
    for group in by_stem.values() {
        let paths: Vec<_> = group.iter().map(|(_, path)| path).collect();
        ids.extend(group.iter().map(|(name, _)| *name).zip(qualify_ids(&paths)));
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    ids.iter().for_each(|(_, id)| *counts.entry(id).or_default() += 1);
    let select_id = |name: &str, id: &str| if counts[id] == 1 { id } else { name }.to_owned();
    ids.iter().map(|(name, id)| (name.to_string(), select_id(name, id))).collect()
}

/// Renames the keys of `map`, and drops those that get no name.
pub(crate) fn rename_keys<T>(
    map: &mut BTreeMap<String, T>,
    map_key: impl Fn(&str) -> Option<String>,
) {
    *map = std::mem::take(map)
        .into_iter()
        .filter_map(|(key, value)| Some((map_key(&key)?, value)))
        .collect();
}

/// Returns the id in a file name: the inverse of [`encode_file_name`](crate::audio::encode_file_name).
pub(super) fn decode_file_name(name: &str) -> String {
    let mut pieces = name.split('%');
    let mut id = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let code = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        match code.filter(|code| code.is_ascii_control() || br#"%./\:*?"<>|"#.contains(code)) {
            Some(code) => id.extend([char::from(code)].into_iter().chain(piece[2..].chars())),
            None => id.extend(['%'].into_iter().chain(piece.chars())),
        }
    }
    id
}
