//! From a file, a pipe or memory to blocks of whole lines, or of binary records.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use liblzma::read::XzDecoder;
use niffler::send::compression::Format;
use serde::Serialize;

use super::error::Fault;

/// The longest line, and how much of a trace's start tells its format and producer. In bytes.
const BLOCK: usize = 1 << 20;
/// The most text in a row without an instruction, in bytes. It ends an endless stream of other lines.
const MAX_BARREN: usize = 256 << 20;

pub(super) const READ_ONCE: &str = "a pipe can be read only once; save the trace to a file";

/// How a trace is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    Plain,
    /// With gzip.
    Gzip,
    /// With Zstandard.
    Zstd,
    /// With xz.
    Xz,
    /// With bzip2.
    Bzip2,
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How far the reading of a trace has come, in bytes as stored. Its clones see the same count.
#[derive(Clone, Debug)]
pub struct Progress {
    read: Arc<AtomicU64>,
    total: Option<u64>,
}

impl Progress {
    /// The bytes read so far. Each pass over the trace counts from 0.
    pub fn read(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    /// The size of the trace, unless it is a pipe.
    pub fn total(&self) -> Option<u64> {
        self.total
    }
}

type Stream<'a> = Box<dyn Read + Send + 'a>;

enum Origin {
    File(File),
    Memory(Cow<'static, [u8]>),
    /// Empty once it has been read.
    Pipe(Option<Stream<'static>>),
}

/// Where a trace's bytes are.
pub(super) struct Input {
    origin: Origin,
    progress: Progress,
}

impl Input {
    pub fn open(path: &Path) -> Result<Input, Fault> {
        let file = File::open(path).map_err(Fault::new)?;
        let metadata = file.metadata().map_err(Fault::new)?;
        if metadata.is_dir() {
            Err(Fault::new("this is a folder; give the trace file in it"))
        } else if metadata.is_file() {
            Ok(Input::new(Origin::File(file), Some(metadata.len())))
        } else {
            Ok(Input::pipe(file))
        }
    }

    pub fn memory(bytes: Cow<'static, [u8]>) -> Input {
        let total = bytes.len() as u64;
        Input::new(Origin::Memory(bytes), Some(total))
    }

    pub fn pipe(stream: impl Read + Send + 'static) -> Input {
        Input::new(Origin::Pipe(Some(Box::new(stream))), None)
    }

    fn new(origin: Origin, total: Option<u64>) -> Input {
        Input { origin, progress: Progress { read: Arc::default(), total } }
    }

    pub fn restartable(&self) -> bool {
        !matches!(self.origin, Origin::Pipe(_))
    }

    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// The text from its start.
    pub fn text(&mut self) -> Result<Text<'_>, Fault> {
        let stream: Stream<'_> = match &mut self.origin {
            Origin::File(file) => {
                file.rewind().map_err(Fault::new)?;
                Box::new(file)
            }
            Origin::Memory(bytes) => Box::new(&bytes[..]),
            Origin::Pipe(stream) => stream.take().ok_or_else(|| Fault::new(READ_ONCE))?,
        };
        self.progress.read.store(0, Ordering::Relaxed);
        Text::new(Box::new(Watched(stream, |bytes: &[u8]| {
            self.progress.read.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        })))
    }

    /// The [head](Text::head) of the text. A pipe still has it afterwards.
    pub fn peek(&mut self) -> Result<Vec<u8>, Fault> {
        let Origin::Pipe(Some(stream)) = &mut self.origin else {
            return Ok(self.text()?.head().into());
        };
        let mut taken = Vec::new();
        let watched = Watched(Box::new(&mut *stream), |bytes: &[u8]| taken.extend(bytes));
        let head = Text::new(Box::new(watched))?.head().into();
        let rest = std::mem::replace(stream, Box::new(io::empty()));
        *stream = Box::new(io::Cursor::new(taken).chain(rest));
        Ok(head)
    }
}

/// A stream, and something that looks at what is read from it.
struct Watched<'a, F>(Stream<'a>, F);

impl<F: FnMut(&[u8])> Read for Watched<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1(&buffer[..length]);
        Ok(length)
    }
}

/// A trace's text, decompressed.
pub(super) struct Text<'a> {
    stream: Stream<'a>,
    compression: Compression,
    buffer: Vec<u8>,
    /// The part of the buffer that has been read but not handed out.
    start: usize,
    end: usize,
    ended: bool,
    truncated: bool,
    /// The line of the latest instruction, and the bytes in the blocks since the one that held it.
    barren: (u64, usize),
}

impl<'a> Text<'a> {
    fn new(stream: Stream<'a>) -> Result<Text<'a>, Fault> {
        const EMPTY: &str = "it is empty, or too short to be a trace";
        let opened = niffler::send::sniff(stream).and_then(|(stream, format)| match format {
            // niffler's own decoder takes the first of several xz streams for the whole file.
            Format::Lzma => Ok((Box::new(XzDecoder::new_multi_decoder(stream)) as _, format)),
            _ => niffler::send::get_reader(stream),
        });
        let (stream, format) = opened.map_err(|error| match error {
            niffler::Error::FileTooShort => Fault::new(EMPTY),
            error => Fault::new(error),
        })?;
        let compression = match format {
            Format::Gzip => Compression::Gzip,
            Format::Zstd => Compression::Zstd,
            Format::Lzma => Compression::Xz,
            Format::Bzip => Compression::Bzip2,
            Format::No => Compression::Plain,
        };
        let buffer = vec![0; BLOCK];
        let (ended, truncated, barren) = (false, false, (0, 0));
        let mut text =
            Text { stream, compression, buffer, start: 0, end: 0, ended, truncated, barren };
        text.fill()?;
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        if text.head().starts_with(BYTE_ORDER_MARK) {
            text.start = BYTE_ORDER_MARK.len();
        }
        if text.ended && text.head().trim_ascii().is_empty() {
            return Err(Fault::new(EMPTY));
        }
        Ok(text)
    }

    pub fn compression(&self) -> Compression {
        self.compression
    }

    /// What comes next: before the first block, the trace's start; after the last, a final line
    /// that lacks its newline.
    #[inline]
    pub fn head(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Whether the compressed stream broke off, as it does when its writer is killed.
    pub fn truncated(&self) -> bool {
        self.truncated
    }

    /// The next whole lines, each with its newline. `lines` have been read so far, and the latest
    /// instruction began on line `latest`.
    pub fn block(&mut self, lines: u64, latest: u64) -> Result<Option<&[u8]>, Fault> {
        let barren = if latest == self.barren.0 { self.barren.1 + self.start } else { 0 };
        self.barren = (latest, barren);
        if barren > MAX_BARREN {
            let message = format!(
                "more than {} MiB of text from here on hold no instruction; remove those lines",
                MAX_BARREN >> 20
            );
            return Err(Fault::at(latest.max(1), message));
        }
        self.fill()?;
        match memchr::memrchr(b'\n', self.head()) {
            Some(last) => {
                self.start = last + 1;
                Ok(Some(&self.buffer[..self.start]))
            }
            None if self.ended => Ok(None),
            None => Err(Fault::at(lines + 1, format!("the line is longer than {BLOCK} bytes"))),
        }
    }

    /// Hands out so many bytes of the head.
    #[inline]
    pub fn consume(&mut self, bytes: usize) {
        self.start += bytes;
    }

    /// Makes the head as long as it can be.
    pub fn fill(&mut self) -> Result<(), Fault> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        while !self.ended && self.end < BLOCK {
            match self.stream.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.ended = true,
                Ok(length) => self.end += length,
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => {}
                    ErrorKind::UnexpectedEof => (self.ended, self.truncated) = (true, true),
                    _ if error.to_string().contains("requires too much memory") => {
                        return Err(Fault::new(
                            "its zstd window is larger than the limit of 128 MiB; unpack it with \
                             `zstdcat --long=31`, and pipe it in",
                        ));
                    }
                    _ => return Err(Fault::new(format!("it cannot be read: {error}"))),
                },
            }
        }
        Ok(())
    }
}
