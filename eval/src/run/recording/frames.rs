//! A file of compressed frames, each with a checksum, which are read in any order.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The most bytes of one frame, before and after compression.
const MAX_FRAME: u64 = 1 << 28;

/// Where a frame lies, and how many bytes it holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub start: u64,
    pub length: u64,
    pub holds: u64,
}

/// How hard to compress.
#[derive(Clone, Copy)]
pub(crate) enum Effort {
    /// For a file that is read once and thrown away.
    Quick = 1,
    /// Higher levels save 1% of the bytes, in a third more time.
    Stored = 7,
}

pub(crate) struct Frames {
    file: Mutex<File>,
    length: u64,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the recording is damaged ({cause}); copy it or record it again"))
}

impl Frames {
    /// Those of a file. New ones go at its end.
    pub fn of(mut file: File) -> io::Result<Frames> {
        Ok(Frames { length: file.seek(SeekFrom::End(0))?, file: Mutex::new(file) })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    fn at<T>(&self, start: u64, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start)).and_then(|_| work(&mut file))
    }

    /// Appends bytes that are no frame.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.at(self.length, |file| file.write_all(bytes))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub fn compress(&mut self, bytes: &[u8], effort: Effort) -> io::Result<Frame> {
        let (start, holds) = (self.length, bytes.len() as u64);
        if holds > MAX_FRAME {
            return Err(io::Error::other(format!("a part is over {MAX_FRAME} bytes")));
        }
        let mut compressor = zstd::bulk::Compressor::new(effort as i32)?;
        compressor.include_checksum(true)?;
        self.write(&compressor.compress(bytes)?)?;
        Ok(Frame { start, length: self.length - start, holds })
    }

    pub fn put(&mut self, value: &impl Serialize, effort: Effort) -> io::Result<Frame> {
        self.compress(&postcard::to_stdvec(value).map_err(io::Error::other)?, effort)
    }

    pub fn copy_to(&self, out: &mut File) -> io::Result<u64> {
        self.at(0, |file| io::copy(file, out))
    }

    /// Appends another file, and gives the place at which it starts.
    pub fn append(&mut self, other: &Frames) -> io::Result<u64> {
        let start = self.length;
        self.length += self.at(start, |file| other.copy_to(file))?;
        Ok(start)
    }

    /// As many of these bytes as the file has.
    pub fn read(&self, start: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.at(start, |file| file.take(length).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|error| Error::new(format!("cannot read it: {error}")))
    }

    pub fn decompress(&self, Frame { start, length, holds }: Frame) -> Result<Vec<u8>> {
        if length.max(holds) > MAX_FRAME || start > self.length {
            return Err(damaged(format!("a part lies outside it, or is over {MAX_FRAME} bytes")));
        }
        let bytes = zstd::bulk::decompress(&self.read(start, length)?, holds as usize);
        bytes.map_err(|error| damaged(format!("from byte {start}: {error}")))
    }

    pub fn get<T: DeserializeOwned>(&self, frame: Frame) -> Result<T> {
        postcard::from_bytes(&self.decompress(frame)?).map_err(damaged)
    }
}
