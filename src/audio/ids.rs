//! Unique recording ids, and file names made from them.

use std::collections::{HashMap, HashSet};

use super::Input;
use crate::files::fold_file_name_case;
use crate::recording_id::{RecordingPath, qualify_ids};

/// Leaves room for a suffix and an extension within the usual limit of 255 bytes.
const MAX_NAME_BYTES: usize = 200;

/// A name for a file of results about `id` that stays in its directory, and that no other id gets.
///
/// Separators, other characters that file systems reject and a leading dot are percent-encoded.
/// A name over 200 bytes is cut, and ends in a checksum of the id.
///
/// ```
/// use gmmvad::audio::encode_file_name;
///
/// assert_eq!(encode_file_name("call 7.left"), "call 7.left");
/// assert_eq!(encode_file_name("../a"), "%2E.%2Fa");
/// ```
pub fn encode_file_name(id: &str) -> String {
    let forbidden_characters = if cfg!(windows) { r#"/\:*?"<>|"# } else { r"/\" };
    let mut name = String::new();
    for (index, c) in id.char_indices() {
        // Only a percent sign that could be mistaken for an escape needs one.
        let is_escape = c == '%' && id[index + 1..].starts_with(|c: char| c.is_ascii_hexdigit());
        if is_escape
            || c.is_ascii_control()
            || forbidden_characters.contains(c)
            || (index == 0 && c == '.')
        {
            name += &format!("%{:02X}", c as u8);
        } else {
            name.push(c);
        }
    }
    if name.len() > MAX_NAME_BYTES {
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        name += &format!("~{:08x}", crc32fast::hash(id.as_bytes()));
    }
    name
}

/// Renames the files that share an id: by their directories, then their extension, then a number.
pub(crate) fn make_ids_unique(inputs: &mut [Input], is_fixed: &[bool]) {
    let mut groups: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, input) in inputs.iter().enumerate() {
        groups.entry(fold_file_name_case(&input.id)).or_default().push(index);
    }
    let mut used_ids = HashSet::new();
    let mut renamed = Vec::new();
    for (id, mut group) in groups {
        let is_shared = group.len() > 1;
        if !is_shared || group.iter().any(|&index| is_fixed[index]) {
            used_ids.insert(id);
        }
        if is_shared {
            group.retain(|&index| !is_fixed[index]);
            let paths: Vec<_> = group.iter().map(|&index| split_path(&inputs[index])).collect();
            renamed.extend(group.into_iter().zip(qualify_ids(&Vec::from_iter(&paths))));
        }
    }
    renamed.sort();
    let mut next_suffixes: HashMap<String, usize> = HashMap::new();
    for (index, qualified_id) in renamed {
        let suffix = next_suffixes.entry(fold_file_name_case(&qualified_id)).or_insert(1);
        let mut id = qualified_id.clone();
        while !used_ids.insert(fold_file_name_case(&id)) {
            *suffix += 1;
            id = format!("{qualified_id}-{suffix}");
        }
        inputs[index].id = id;
    }
}

fn split_path(input: &Input) -> RecordingPath {
    let path = input.source.get_path().map(RecordingPath::from_file).unwrap_or_default();
    RecordingPath { stem: input.id.clone(), ..path }
}
