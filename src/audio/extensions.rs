//! The file extensions of audio and video.

use std::path::Path;

/// The extensions, in lower case, that a directory search accepts and that a recording id omits.
pub const MEDIA_EXTENSIONS: &[&str] = &[
    "3g2", "3ga", "3gp", "3gpp", "aac", "ac3", "adts", "aif", "aifc", "aiff", "amr", "ape", "asf",
    "au", "avi", "awb", "bwf", "caf", "dsf", "dss", "dts", "eac3", "ec3", "f4a", "f4v", "flac",
    "flv", "gsm", "m2t", "m2ts", "m4a", "m4b", "m4r", "m4v", "mka", "mkv", "mov", "mp2", "mp3",
    "mp4", "mpc", "mpeg", "mpg", "mpga", "mts", "mxf", "nist", "nut", "oga", "ogg", "ogv", "opus",
    "pcm", "qt", "ra", "raw", "rf64", "rm", "rmvb", "shn", "snd", "sph", "spx", "tak", "ts", "tta",
    "vob", "voc", "w64", "wav", "wave", "weba", "webm", "wma", "wmv", "wv",
];

/// Returns whether the extension of `path` is in [`MEDIA_EXTENSIONS`], in any letter case.
pub fn is_media_path(path: &Path) -> bool {
    crate::files::has_extension(path, MEDIA_EXTENSIONS.iter().copied())
}
