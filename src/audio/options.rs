//! Options for reading audio.

/// How to read recordings.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct ReadOptions {
    /// Use only this channel, counted from 0, instead of a downmix of all channels
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Input"))]
    pub channel: Option<usize>,
    /// Read this audio stream of a container, counted from 0 [default: the one flagged as default]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Input"))]
    pub audio_stream: Option<usize>,
    /// The layout of inputs that have no header.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub raw: Option<RawFormat>,
    /// Run the shell commands in a wav.scp (lines that end in "|")
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Input"))]
    // A file must not be able to grant this.
    #[serde(skip)]
    pub allow_commands: bool,
}

/// The layout of samples without a header. Inputs that have a header are read by their header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub struct RawFormat {
    /// Read inputs that have no header as raw samples at this rate
    #[cfg_attr(feature = "cli", arg(id = "raw_rate", long = "raw-rate", value_name = "HZ"))]
    #[cfg_attr(feature = "cli", arg(required = false, help_heading = "Input"))]
    pub rate: u32,
    /// The number of interleaved channels in raw input
    #[cfg_attr(feature = "cli", arg(id = "raw_channels", long = "raw-channels", value_name = "N"))]
    #[cfg_attr(feature = "cli", arg(default_value_t = 1, requires = "raw_rate"))]
    #[cfg_attr(feature = "cli", arg(help_heading = "Input"))]
    pub channels: usize,
    /// How each sample of raw input is stored
    #[cfg_attr(feature = "cli", arg(id = "raw_format", long = "raw-format", value_name = "TYPE"))]
    #[cfg_attr(feature = "cli", arg(default_value = "s16le", requires = "raw_rate"))]
    #[cfg_attr(feature = "cli", arg(help_heading = "Input"))]
    pub encoding: RawEncoding,
}

/// How one uncompressed sample is stored, under ffmpeg's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[expect(
    missing_docs,
    reason = "the names are self-explanatory, and each comment would be a line of --help"
)]
pub enum RawEncoding {
    U8,
    S8,
    S16le,
    S16be,
    S24le,
    S24be,
    S32le,
    S32be,
    F32le,
    F32be,
    F64le,
    F64be,
    Mulaw,
    Alaw,
}
