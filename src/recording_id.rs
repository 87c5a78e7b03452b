//! Recording ids: deriving them from paths, and matching the ids of two sources.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use unicode_normalization::UnicodeNormalization;

use crate::audio::{Input, is_media_path};

/// The number of directory levels that are compared one by one. It bounds the work for each path.
const MAX_DEPTH: usize = 16;

/// An id matches several ids of another source equally well.
#[derive(Debug, thiserror::Error)]
#[error(
    "the recording id {id:?} is ambiguous: it matches both {:?} and {:?}; include the directory in the id",
    candidates[0],
    candidates[1]
)]
pub struct AmbiguousIdError {
    /// The ambiguous id.
    pub id: String,
    /// Two of the ids that it matches.
    pub candidates: [String; 2],
}

/// Splits off a media extension. Other suffixes are part of the id, as in `Y00pb_350.000`.
pub(crate) fn split_media_extension(name: &str) -> (&str, Option<&str>) {
    match name.rsplit_once('.').filter(|_| is_media_path(Path::new(name))) {
        Some((base, extension)) => (base, Some(extension)),
        None => (name, None),
    }
}

/// Returns `text` in Unicode normalization form C.
pub(crate) fn normalize_unicode(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// The components of a recording's path.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordingPath {
    pub directories: Vec<String>,
    pub stem: String,
    pub extension: Option<String>,
}

impl RecordingPath {
    /// Parses a path from a label file, which may come from another operating system.
    pub fn parse(name: &str) -> Self {
        let (base, extension) = split_media_extension(name);
        let mut components = base.split(['/', '\\']);
        let stem = components.next_back().unwrap_or_default().to_owned();
        let directories = components.filter(|name| !["", "."].contains(name)).map(str::to_owned);
        Self { directories: directories.collect(), stem, extension: extension.map(str::to_owned) }
    }

    /// Returns the absolute path of a local `file`, without resolving links.
    pub fn from_file(file: &Path) -> Self {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        let mut directories = Vec::new();
        for component in file.parent().unwrap_or(&file).components() {
            match component {
                Component::Normal(name) => directories.push(name.to_string_lossy().into_owned()),
                Component::ParentDir => drop(directories.pop()),
                _ => {}
            }
        }
        Self {
            directories,
            stem: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            extension: file.extension().map(|extension| extension.to_string_lossy().into_owned()),
        }
    }

    fn get_last_directories(&self, depth: usize) -> &[String] {
        &self.directories[self.directories.len().saturating_sub(depth)..]
    }

    /// Returns the last `depth` directories and the stem, joined by hyphens.
    fn format_id(&self, depth: usize) -> String {
        let components = self.get_last_directories(depth).iter().chain([&self.stem]);
        components.map(String::as_str).collect::<Vec<_>>().join("-")
    }
}

/// Returns the smallest number of directories that distinguishes `paths` as well as all directories do.
fn find_distinguishing_depth(paths: &[&RecordingPath]) -> usize {
    let count_distinct = |depth| {
        paths.iter().map(|path| path.get_last_directories(depth)).collect::<HashSet<_>>().len()
    };
    let distinct_count = count_distinct(usize::MAX);
    (0..MAX_DEPTH).find(|&depth| count_distinct(depth) == distinct_count).unwrap_or(usize::MAX)
}

/// Returns ids for `paths` that share a stem: prefixed with the directories that distinguish them, and
/// suffixed with the extension where one directory has several.
pub(crate) fn qualify_ids(paths: &[&RecordingPath]) -> Vec<String> {
    let depth = find_distinguishing_depth(paths);
    let mut extensions: HashMap<_, HashSet<_>> = HashMap::new();
    for path in paths {
        extensions.entry(&path.directories).or_default().insert(&path.extension);
    }
    let qualify = |path: &&RecordingPath| match &path.extension {
        Some(extension) if extensions[&path.directories].len() > 1 => {
            format!("{}-{extension}", path.format_id(depth))
        }
        _ => path.format_id(depth),
    };
    paths.iter().map(qualify).collect()
}

/// A recording as one source identifies it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordingName<'a> {
    pub id: &'a str,
    /// The path that `id` was derived from, as a label file gives it.
    pub label_path: Option<&'a str>,
    /// The audio file.
    pub audio_path: Option<&'a Path>,
    /// The label file or directory that lists the recording.
    pub origin: Option<&'a Path>,
}

impl<'a> From<&'a str> for RecordingName<'a> {
    fn from(id: &'a str) -> Self {
        Self { id, label_path: None, audio_path: None, origin: None }
    }
}

impl<'a> From<&'a Input> for RecordingName<'a> {
    fn from(input: &'a Input) -> Self {
        Self { audio_path: input.source.get_path(), ..input.id.as_str().into() }
    }
}

/// The normalized forms under which a recording can be matched.
struct MatchKey<'a> {
    name: RecordingName<'a>,
    normalized_id: String,
    path: RecordingPath,
    /// The id with 0, 1, 2... directories in front.
    aliases: Vec<String>,
    /// The index of the shortest alias that is unique within its source.
    unique_depth: usize,
    /// Whether the id itself contains directories, which are then significant.
    is_literal_path: bool,
}

impl<'a> MatchKey<'a> {
    fn new(name: RecordingName<'a>) -> Self {
        // An id from a wav.scp need not be related to its file name.
        let audio_path = name.audio_path.map(RecordingPath::from_file);
        let mut path = audio_path
            .filter(|path| name.id.contains(&path.stem))
            .unwrap_or_else(|| RecordingPath::parse(name.label_path.unwrap_or(name.id)));
        for component in path.directories.iter_mut().chain([&mut path.stem]) {
            *component = normalize_unicode(component);
        }
        let depths = 0..=path.directories.len().min(MAX_DEPTH);
        Self {
            name,
            normalized_id: normalize_unicode(name.id),
            aliases: depths.map(|depth| path.format_id(depth)).collect(),
            unique_depth: 0,
            is_literal_path: path.extension.is_none() && name.id.contains(['/', '\\']),
            path,
        }
    }

    fn build_all(names: &[RecordingName<'a>]) -> Vec<Self> {
        let mut keys: Vec<Self> = names.iter().copied().map(Self::new).collect();
        let mut by_stem: HashMap<String, Vec<&mut Self>> = HashMap::new();
        for key in &mut keys {
            by_stem.entry(key.path.stem.clone()).or_default().push(key);
        }
        for group in by_stem.into_values().filter(|group| group.len() > 1) {
            let paths: Vec<_> = group.iter().map(|key| &key.path).collect();
            let depth = find_distinguishing_depth(&paths);
            group.into_iter().for_each(|key| key.unique_depth = depth.min(key.aliases.len() - 1));
        }
        keys
    }

    fn get_unique_alias(&self) -> &String {
        &self.aliases[self.unique_depth]
    }

    fn is_suffix_of(&self, other: &Self) -> bool {
        self.aliases.last().is_some_and(|alias| other.aliases.contains(alias))
    }

    /// Whether this id has no directory, and its label file or that file's directory has the name
    /// of the directory of `other`: `call` in `monday.csv` for `monday/call.wav`.
    fn has_origin_named_after(&self, other: &Self) -> bool {
        let origin = self.name.origin.filter(|_| self.path.directories.is_empty());
        origin.zip(other.path.directories.last()).is_some_and(|(origin, directory)| {
            let names = [origin.file_stem(), origin.parent().and_then(Path::file_name)];
            let mut names = names.into_iter().flatten();
            names.any(|name| normalize_unicode(&name.to_string_lossy()) == *directory)
        })
    }

    fn compute_rank(&self, other: &Self) -> Option<MatchRank> {
        if self.name.id == other.name.id {
            return Some(MatchRank::Identical);
        } else if self.normalized_id == other.normalized_id {
            return Some(MatchRank::UnicodeEquivalent);
        }
        let differ_only_in_root = !(self.is_literal_path || other.is_literal_path)
            && self.aliases.contains(other.get_unique_alias())
            && other.aliases.contains(self.get_unique_alias());
        let common_alias = self.aliases.iter().rfind(|alias| other.aliases.contains(alias))?;
        (differ_only_in_root || self.is_suffix_of(other) || other.is_suffix_of(self)).then(|| {
            MatchRank::PathSuffix {
                length: common_alias.len(),
                has_same_extension: self.path.extension.is_some()
                    && self.path.extension == other.path.extension,
                has_matching_origin: self.has_origin_named_after(other)
                    || other.has_origin_named_after(self),
            }
        })
    }
}

/// The strength of a match, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum MatchRank {
    PathSuffix { length: usize, has_same_extension: bool, has_matching_origin: bool },
    UnicodeEquivalent,
    Identical,
}

/// Returns the index pairs in which the id or unique alias of a query is the id or an alias of a key.
fn find_candidate_pairs(queries: &[MatchKey], keys: &[MatchKey]) -> Vec<(usize, usize)> {
    let mut by_alias: HashMap<&String, Vec<usize>> = HashMap::new();
    for (index, key) in keys.iter().enumerate() {
        for alias in key.aliases.iter().chain([&key.normalized_id]) {
            by_alias.entry(alias).or_default().push(index);
        }
    }
    let mut pairs = Vec::new();
    for (query_index, query) in queries.iter().enumerate() {
        let aliases = [query.get_unique_alias(), &query.normalized_id];
        let key_indices = aliases.into_iter().filter_map(|alias| by_alias.get(alias)).flatten();
        pairs.extend(key_indices.map(|&key_index| (query_index, key_index)));
    }
    pairs
}

/// The candidates of one recording that have the highest rank.
#[derive(Clone, Default)]
struct BestCandidates {
    rank: Option<MatchRank>,
    indices: Vec<usize>,
}

impl BestCandidates {
    fn add_candidate(&mut self, rank: Option<MatchRank>, index: usize) {
        if rank > self.rank {
            *self = Self { rank, indices: vec![index] };
        } else if rank == self.rank && rank.is_some() {
            self.indices.push(index);
        }
    }
}

/// The source ids that match a target id with another spelling.
#[derive(Debug, Default)]
pub(crate) struct IdMapping(HashMap<String, String>);

impl IdMapping {
    /// Returns the target id for the source `id`, or `id` itself.
    pub fn map_id(&self, id: &str) -> String {
        self.0.get(id).map_or(id, String::as_str).to_owned()
    }

    /// Returns a note on the ids that match although they differ in more than Unicode normalization.
    pub fn format_note(&self) -> Option<String> {
        let pairs = self.0.iter().filter(|(source, target)| !source.nfc().eq(target.nfc()));
        let (count, (source, target)) = (pairs.clone().count(), pairs.min()?);
        let suffix = if count > 1 { format!(", and {} more", count - 1) } else { String::new() };
        Some(format!("matched by path: {source:?} with {target:?}{suffix}"))
    }
}

/// Matches `sources` one to one with `targets`: by identical ids, then by Unicode equivalence, then
/// by the longest common path suffix. A tie is an error.
pub(crate) fn match_ids<'a>(
    sources: impl IntoIterator<Item = impl Into<RecordingName<'a>>>,
    targets: impl IntoIterator<Item = impl Into<RecordingName<'a>>>,
) -> Result<IdMapping, AmbiguousIdError> {
    let sources: Vec<RecordingName> = sources.into_iter().map(Into::into).collect();
    let targets: Vec<RecordingName> = targets.into_iter().map(Into::into).collect();
    let target_ids: HashSet<&str> = targets.iter().map(|name| name.id).collect();
    let identical_count = sources.iter().filter(|name| target_ids.contains(name.id)).count();
    if identical_count == sources.len().min(targets.len()) {
        return Ok(IdMapping::default());
    }

    let keys = [MatchKey::build_all(&sources), MatchKey::build_all(&targets)];
    let mut pairs = find_candidate_pairs(&keys[0], &keys[1]);
    pairs.extend(find_candidate_pairs(&keys[1], &keys[0]).into_iter().map(|(a, b)| (b, a)));
    pairs.sort_unstable();
    pairs.dedup();
    let mut best = keys.each_ref().map(|keys| vec![BestCandidates::default(); keys.len()]);
    for (source, target) in pairs {
        let rank = keys[0][source].compute_rank(&keys[1][target]);
        best[0][source].add_candidate(rank, target);
        best[1][target].add_candidate(rank, source);
    }

    let mut mapping = HashMap::new();
    for (side, other_side) in [(0, 1), (1, 0)] {
        let get_other_id = |index: usize| keys[other_side][index].name.id.to_owned();
        for (key, candidates) in keys[side].iter().zip(&best[side]) {
            // A candidate with a better match of its own is not available.
            let is_available = |&index: &usize| best[other_side][index].rank == candidates.rank;
            match candidates.indices[..] {
                _ if !candidates.indices.iter().any(is_available) => {}
                [first, second, ..] => {
                    let candidates = [first, second].map(get_other_id);
                    return Err(AmbiguousIdError { id: key.name.id.to_owned(), candidates });
                }
                [target] if side == 0 && candidates.rank < Some(MatchRank::Identical) => {
                    mapping.insert(key.name.id.to_owned(), get_other_id(target));
                }
                _ => {}
            }
        }
    }
    Ok(IdMapping(mapping))
}
