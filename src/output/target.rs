//! The meaning of an output path: standard output, one file, or a directory.

use std::path::{Path, PathBuf};

use super::{OutputError, OutputGuard};
use crate::audio::{encode_file_name, is_media_path};
use crate::files::has_extension;
use crate::kaldi::ArkWriter;
use crate::labels::Format;

/// Extensions that name a format, besides those of audio and video.
const FORMAT_EXTENSIONS: &str = "\
    ark arrow ass avro bmp bz2 csv ctm cue db dfxp doc docx eaf edl eps feather gif gmmvad gz h5 \
    hdf5 htm html jpeg jpg json json5 jsonl lab lrc markdown mat md mlf ndjson npy npz ods odt \
    onnx orc parquet pdf pickle pkl png pptx pt rtf rttm safetensors sbv scp segments sqlite srt \
    ssa stm sub svg tab tar tex textgrid tgz tif tiff toml trs tsv ttml txt ubm uem vtt webp \
    webvtt xls xlsb xlsm xlsx xml xz yaml yml zip zst 7z";

fn has_format_extension(path: &Path) -> bool {
    has_extension(path, FORMAT_EXTENSIONS.split(' ')) || is_media_path(path)
}

/// Whether `path` is `-` or `/dev/stdout`.
pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Whether `path` is an existing directory, or ends in a separator.
pub fn is_directory_path(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// The file in `directory` for the recording `id`.
pub fn get_recording_path(directory: &Path, id: &str, extension: &str) -> PathBuf {
    directory.join(format!("{}.{extension}", encode_file_name(id)))
}

/// The label format that the name of the output `path` selects, if any.
pub fn infer_label_format(path: &Path) -> Option<Format> {
    use Format::{Audacity, Csv, Json, Rttm, Segments, TextGrid};
    let is_selected = |format: &Format| {
        has_extension(path, [format.get_extension()]) || path.ends_with(format.get_extension())
    };
    let formats = [Csv, Json, Rttm, Audacity, TextGrid, Segments];
    formats.into_iter().find(is_selected).filter(|_| !is_directory_path(path))
}

/// What an output file contains, which determines the extensions that its name may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Labels(Format),
    /// A CSV table that holds no segments.
    Csv,
    /// Lines of words, such as trial scores.
    Text,
    Html,
    /// A model, a speaker system or training statistics.
    Model,
    KaldiTable,
    Features,
    Image,
    Wav,
}

impl FileType {
    fn list_extensions(self) -> Vec<&'static str> {
        match self {
            // An Audacity track is a headerless table with tabs, as these extensions imply.
            Self::Labels(Format::Audacity) => vec!["txt", "tsv", "lab"],
            Self::Labels(format) => vec![format.get_extension(), "txt"],
            Self::Csv => vec!["csv", "txt"],
            Self::Text => vec!["txt"],
            Self::Html => vec!["html", "htm"],
            Self::Model => vec!["gmmvad"],
            Self::KaldiTable => vec!["ark", "scp"],
            Self::Features => vec!["npy", "ark", "scp"],
            Self::Image => vec!["png", "svg"],
            Self::Wav => vec!["wav"],
        }
    }

    fn check_extension(self, path: &Path) -> Result<(), OutputError> {
        let extensions = self.list_extensions();
        let is_valid = has_extension(path, extensions.iter().copied())
            || match self {
                Self::Image => false,
                Self::Wav | Self::Features => path.extension().is_none(),
                _ => !has_format_extension(path),
            };
        if is_valid {
            return Ok(());
        }
        let mut message = format!("expected a .{} file", extensions.join(" or ."));
        if let Some(actual) = path.extension() {
            message += &format!("; this output cannot be written as .{}", actual.display());
        }
        if matches!(self, Self::Labels(_)) {
            message += " (--format lists the formats)";
        }
        if is_media_path(path) && path.is_file() {
            message += ". This recording is kept even with --overwrite; if the shell expanded a \
                        wildcard, put an output path before it";
        }
        Err(OutputError::invalid_path(path, message))
    }
}

/// Where an output goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OutputTarget {
    Stdout,
    File(PathBuf),
    /// A directory with the files of each recording.
    Directory(PathBuf),
}

impl OutputTarget {
    /// Interprets `path` for an output of `file_type`. No path, or `-`, is standard output.
    ///
    /// An existing directory or a final separator selects a directory, and so does any other path
    /// if the output `needs_directory`. A file must not be an input, nor have the extension of
    /// another format.
    pub fn parse(
        path: Option<&Path>,
        file_type: FileType,
        needs_directory: bool,
        guard: &OutputGuard,
    ) -> Result<Self, OutputError> {
        let path = path.unwrap_or("-".as_ref());
        if needs_directory || is_directory_path(path) {
            Self::check_directory(path)?;
            return Ok(Self::Directory(path.to_owned()));
        }
        if is_standard_output(path) && file_type != FileType::Image {
            return Ok(Self::Stdout);
        }
        guard.check_input(path)?;
        file_type.check_extension(path)?;
        Ok(Self::File(path.to_owned()))
    }

    /// As [`parse`](Self::parse), for an output that is always one file or standard output.
    pub fn parse_file(
        path: Option<&Path>,
        file_type: FileType,
        guard: &OutputGuard,
    ) -> Result<Self, OutputError> {
        match Self::parse(path, file_type, false, guard)? {
            Self::Directory(path) => {
                Err(OutputError::invalid_path(path, "this is a directory; give a file name"))
            }
            target => Ok(target),
        }
    }

    /// Fails unless `path` is a directory or can become one.
    pub fn check_directory(path: &Path) -> Result<(), OutputError> {
        // Collecting the components drops a final separator.
        let entry: PathBuf = path.components().collect();
        let is_file_name = is_standard_output(path) || has_format_extension(path);
        if (entry.exists() && !entry.is_dir()) || (is_file_name && !is_directory_path(path)) {
            let name = if is_standard_output(path) { "standard output".as_ref() } else { path };
            let message = "this is one file, and the output has several (one recording a file, or \
                           one piece or class); give a directory, such as out/";
            return Err(OutputError::invalid_path(name, message));
        }
        Ok(())
    }

    /// Checks the ark and the scp that `path` stands for, and returns their paths.
    pub fn parse_kaldi_table(
        path: &Path,
        guard: &OutputGuard,
    ) -> Result<[PathBuf; 2], OutputError> {
        if Self::parse_file(Some(path), FileType::KaldiTable, guard)? == Self::Stdout {
            let message = "an ark and its scp need a file name, such as data/vad.scp";
            return Err(OutputError::invalid_path(path, message));
        }
        let paths = ArkWriter::get_paths(path);
        paths.iter().try_for_each(|path| guard.check_replacement(path))?;
        Ok(paths)
    }

    /// The path, if the target is one file.
    pub fn get_file_path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Stdout | Self::Directory(_) => None,
        }
    }
}
