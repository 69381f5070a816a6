//! One line of a Kanata log.

use std::str::FromStr;

use crate::trace::error::excerpt;

#[derive(Clone, Copy, Debug)]
pub(super) enum Command<'a> {
    Header,
    /// `C=`.
    SetCycle(i64),
    /// `C`.
    Advance(i64),
    /// `I`. The simulator's own id is ignored, as it may repeat.
    Begin {
        id: u64,
        thread: u64,
    },
    /// `L`. A title is a label of type 0.
    Label {
        id: u64,
        title: bool,
        text: &'a [u8],
    },
    /// `S` in lane 0.
    Stage {
        id: u64,
        name: &'a [u8],
    },
    /// `R`.
    Retire {
        id: u64,
        squashed: bool,
    },
    /// A blank line, or a command that says nothing of use: `E`, `W`, or `S` in another lane.
    Nothing,
    /// No command at all.
    Foreign,
}

pub(in crate::trace) fn is_header(line: &[u8]) -> bool {
    line.strip_prefix(b"Kanata")
        .is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}

/// The lines that end in `block`.
pub(super) fn lines(block: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', block)
        .map(move |end| &block[std::mem::replace(&mut start, end + 1)..end])
}

impl Command<'_> {
    pub fn parse(line: &[u8]) -> Result<Command<'_>, String> {
        Command::of_fields(line).ok_or_else(|| {
            format!("`{}` lacks a tab-separated field, or has a malformed one", excerpt(line))
        })
    }

    fn of_fields(mut line: &[u8]) -> Option<Command<'_>> {
        while let [rest @ .., b'\t' | b'\r'] = line {
            line = rest;
        }
        let mut fields = line.splitn(4, |&byte| byte == b'\t');
        let mut next = || fields.next();
        Some(match next()?.trim_ascii() {
            b"C=" => Command::SetCycle(number(next()?)?),
            b"C" => Command::Advance(number(next()?)?),
            b"I" => {
                let (id, _) = (number(next()?)?, next());
                Command::Begin { id, thread: next().map(first).map_or(Some(0), number)? }
            }
            b"L" => Command::Label {
                id: number(next()?)?,
                title: number::<u64>(next()?)? == 0,
                text: next().unwrap_or_default(),
            },
            b"S" => match (number(next()?)?, next()?, next()?) {
                (id, lane, name) if number(lane) == Some(0) => {
                    Command::Stage { id, name: first(name) }
                }
                _ => Command::Nothing,
            },
            b"R" => match (number(next()?)?, next()?, number(first(next()?))?) {
                (id, _, kind @ (0 | 1)) => Command::Retire { id, squashed: kind == 1 },
                _ => return None,
            },
            b"" | b"E" | b"W" => Command::Nothing,
            // A command whose tabs became spaces.
            [b'C' | b'I' | b'L' | b'S' | b'R', b' ', ..] | [b'C', b'=', b' ', ..] => return None,
            other if is_header(other) => Command::Header,
            _ => Command::Foreign,
        })
    }
}

/// The first of some fields, without its padding.
fn first(fields: &[u8]) -> &[u8] {
    fields.split(|&byte| byte == b'\t').next().unwrap_or_default().trim_ascii()
}

fn number<T: FromStr>(field: &[u8]) -> Option<T> {
    str::from_utf8(field.trim_ascii()).ok()?.parse().ok()
}
