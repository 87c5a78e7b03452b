//! The container format of model files: a versioned JSON header, named arrays and a checksum.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::FormatError;

/// The first bytes of every file.
pub const MAGIC: &[u8; 8] = b"GMMVAD\r\n";
/// The version that this release writes, and the newest that it reads.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header<Content> {
    content: Content,
    arrays: Vec<ArrayEntry>,
}

#[derive(Serialize, Deserialize)]
struct ArrayEntry {
    name: String,
    dtype: String,
    len: usize,
}

/// An element type of arrays.
pub trait Element: bytemuck::Pod {
    /// The name of the type in the header.
    const DTYPE: &str;
}

impl Element for f32 {
    const DTYPE: &str = "f32";
}

impl Element for f64 {
    const DTYPE: &str = "f64";
}

/// Arrays by name, each with its element type.
#[derive(Default)]
pub struct Arrays<'a>(BTreeMap<String, (Cow<'a, str>, &'a [u8])>);

impl<'a> Arrays<'a> {
    /// Adds `values` under `name`.
    pub fn insert<T: Element>(&mut self, name: String, values: &'a [T]) {
        self.0.insert(name, (T::DTYPE.into(), bytemuck::cast_slice(values)));
    }

    /// Returns a copy of the array `name`, which must have the element type `T`.
    pub fn get<T: Element>(&self, name: &str) -> Result<Vec<T>, FormatError> {
        match self.0.get(name) {
            Some((dtype, bytes)) if dtype == T::DTYPE => Ok(bytemuck::pod_collect_to_vec(bytes)),
            _ => Err(FormatError::MissingArray { name: name.to_owned(), dtype: T::DTYPE }),
        }
    }
}

fn get_element_size(dtype: &str) -> usize {
    if dtype == f64::DTYPE { size_of::<f64>() } else { size_of::<f32>() }
}

/// Serialises `content` and `arrays`.
pub fn encode(content: &impl Serialize, arrays: &Arrays) -> Vec<u8> {
    let entries = arrays.0.iter().map(|(name, (dtype, bytes))| ArrayEntry {
        name: name.clone(),
        dtype: dtype.to_string(),
        len: bytes.len() / get_element_size(dtype),
    });
    let header = serde_json::to_vec(&Header { content, arrays: entries.collect() })
        .expect("settings are plain data with string keys");
    let mut bytes =
        [MAGIC, &VERSION.to_le_bytes()[..], &(header.len() as u32).to_le_bytes(), &header].concat();
    arrays.0.values().for_each(|(_, values)| bytes.extend_from_slice(values));
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Verifies the checksum of `bytes` and returns their content and arrays.
pub fn decode<Content: DeserializeOwned>(
    bytes: &[u8],
) -> Result<(Content, Arrays<'_>), FormatError> {
    use FormatError::Corrupt;
    let rest = bytes.strip_prefix(MAGIC).ok_or(FormatError::Magic)?;
    let (rest, checksum) = rest.split_last_chunk().ok_or(Corrupt)?;
    let (version, rest) = rest.split_first_chunk().ok_or(Corrupt)?;
    let version = u32::from_le_bytes(*version);
    if version > VERSION {
        return Err(FormatError::Version { actual: version, max: VERSION });
    }
    if crc32fast::hash(&bytes[..bytes.len() - checksum.len()]) != u32::from_le_bytes(*checksum) {
        return Err(Corrupt);
    }
    let (len, rest) = rest.split_first_chunk().ok_or(Corrupt)?;
    let (header, mut rest) =
        rest.split_at_checked(u32::from_le_bytes(*len) as usize).ok_or(Corrupt)?;
    let header: Header<Content> = serde_json::from_slice(header).map_err(FormatError::Header)?;
    let mut arrays = Arrays::default();
    for ArrayEntry { name, dtype, len } in header.arrays {
        let values;
        (values, rest) =
            rest.split_at_checked(len.saturating_mul(get_element_size(&dtype))).ok_or(Corrupt)?;
        arrays.0.insert(name, (dtype.into(), values));
    }
    Ok((header.content, arrays))
}
