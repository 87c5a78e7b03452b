//! Bytes from a file or a pipe, with look-ahead.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// The most that one read asks for. It and its samples stay in the processor's cache.
const CAPACITY: usize = 32 * 1024;

enum Reader {
    File { file: File, len: u64 },
    Pipe(Box<dyn Read + Send + Sync>),
}

impl Read for Reader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = match self {
                Self::File { file, .. } => file.read(into),
                Self::Pipe(pipe) => pipe.read(into),
            };
            if !result.as_ref().is_err_and(|e| e.kind() == io::ErrorKind::Interrupted) {
                return result;
            }
        }
    }
}

/// A buffered reader that never waits for more bytes than its caller needs.
pub(super) struct ByteStream {
    reader: Reader,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The offset in the file or pipe of `buffer[start]`.
    position: u64,
}

impl ByteStream {
    /// Reads a file from its start. Named pipes and devices count as pipes.
    pub fn from_file(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(if metadata.is_file() {
            Self::new(Reader::File { file, len: metadata.len() })
        } else {
            Self::from_pipe(file)
        })
    }

    pub fn from_pipe(pipe: impl Read + Send + Sync + 'static) -> Self {
        Self::new(Reader::Pipe(Box::new(pipe)))
    }

    fn new(reader: Reader) -> Self {
        Self { reader, buffer: vec![0; CAPACITY], start: 0, end: 0, position: 0 }
    }

    /// The size of the file; `None` for a pipe.
    pub fn get_file_size(&self) -> Option<u64> {
        match self.reader {
            Reader::File { len, .. } => Some(len),
            Reader::Pipe(_) => None,
        }
    }

    pub fn get_position(&self) -> u64 {
        self.position
    }

    /// Returns the buffered bytes: at least `min_byte_count`, unless the stream ends first.
    pub fn peek(&mut self, min_byte_count: usize) -> io::Result<&[u8]> {
        while self.end - self.start < min_byte_count {
            // The first bytes are kept while they can be, for `into_rewound`.
            let holds_first_bytes = self.position == self.start as u64;
            if !holds_first_bytes || self.start + min_byte_count > self.buffer.len() {
                self.buffer.copy_within(self.start..self.end, 0);
                (self.start, self.end) = (0, self.end - self.start);
                self.buffer.resize(min_byte_count.max(CAPACITY), 0);
            }
            match self.reader.read(&mut self.buffer[self.end..])? {
                0 => break,
                count => self.end += count,
            }
        }
        Ok(&self.buffer[self.start..self.end])
    }

    /// Advances past bytes that `peek` has returned.
    pub fn consume(&mut self, count: usize) {
        debug_assert!(count <= self.end - self.start);
        self.start += count;
        self.position += count as u64;
    }

    /// Advances by `count` bytes, or to the end if there are fewer.
    pub fn skip(&mut self, mut count: u64) -> io::Result<()> {
        if let Some(len) = self.get_file_size().filter(|_| count > CAPACITY as u64) {
            return self
                .seek(SeekFrom::Start(self.position.saturating_add(count).min(len)))
                .map(drop);
        }
        while count > 0 {
            let step = count.min(self.peek(1)?.len() as u64);
            if step == 0 {
                break;
            }
            self.consume(step as usize);
            count -= step;
        }
        Ok(())
    }

    /// Goes back to the first byte if it is still in the buffer, as a header usually is.
    pub fn into_rewound(self) -> Option<Self> {
        (self.position == self.start as u64).then_some(Self { start: 0, position: 0, ..self })
    }
}

impl Read for ByteStream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let bytes = self.peek(1)?;
        let count = bytes.len().min(into.len());
        into[..count].copy_from_slice(&bytes[..count]);
        self.consume(count);
        Ok(count)
    }
}

impl Seek for ByteStream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Reader::File { file, .. } = &mut self.reader else {
            return Err(io::ErrorKind::NotSeekable.into());
        };
        self.position = file.seek(match to {
            SeekFrom::Current(step) => SeekFrom::Start(self.position.saturating_add_signed(step)),
            absolute => absolute,
        })?;
        (self.start, self.end) = (0, 0);
        Ok(self.position)
    }
}
