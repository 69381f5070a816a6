//! What the free text of labels tells: an address, a disassembly and events.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use cyclestack_spec::{Cause, Causes, Pc};
use memchr::memmem::Finder;
use toml::Spanned;

use crate::trace::TraceError;
use crate::trace::error::Fault;

const MAX_FILE_BYTES: u64 = 64 << 10;

/// The address that starts a type-0 label, and the disassembly after it.
pub(super) fn title(label: &[u8]) -> Option<(Pc, &[u8])> {
    let mut text = label.trim_ascii();
    if text.starts_with(b"[") {
        text = text[memchr::memchr(b']', text)? + 1..].trim_ascii_start();
    }
    if let [b'P' | b'p', b'C' | b'c', rest @ ..] = text {
        text = skip_separators(rest);
    }
    let bare = text.strip_prefix(b"0x").or(text.strip_prefix(b"0X")).unwrap_or(text);
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let (word, rest) = bare.split_at(bare.iter().take_while(in_word).count());
    // `add` and `fadd` are hex numbers too.
    let mnemonic = bare.len() == text.len()
        && word.len() < 6
        && word.first()?.is_ascii_alphabetic()
        && !word.iter().any(u8::is_ascii_digit)
        && !rest.starts_with(b":");
    // Hardware languages group digits, as in `8000_0000`.
    let pc = word.iter().filter(|&&byte| byte != b'_').try_fold(0_u64, |pc, &digit| {
        Some(pc.checked_mul(16)? + u64::from(char::from(digit).to_digit(16)?))
    });
    let pc = pc.filter(|_| word.first().is_some_and(u8::is_ascii_hexdigit) && !mnemonic)?;
    Some((Pc(pc), skip_separators(rest)))
}

fn skip_separators(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| b":= \t".contains(byte)).count()..]
}

/// Whether the next piece of a label carries on the last word of `label`: as punctuation, or as
/// the rest of an address.
pub(super) fn continues(label: &[u8], piece: &[u8]) -> bool {
    let digits = label.strip_prefix(b"0x").unwrap_or(label);
    match piece.first() {
        Some(b':' | b',' | b')') => true,
        Some(_) if digits.is_empty() => true,
        Some(b'0'..=b'9') if digits.iter().all(u8::is_ascii_hexdigit) => {
            digits.len() < 8 && piece.iter().find(|byte| !byte.is_ascii_hexdigit()) == Some(&b':')
        }
        _ => false,
    }
}

/// Whether something follows the address in `label`, so that no digit of it can have been cut off.
pub(super) fn has_whole_address(label: &[u8]) -> bool {
    title(label).is_some_and(|(_, disassembly)| !disassembly.is_empty())
}

/// The texts that mark an event wherever they stand in an instruction's labels.
#[derive(Default)]
pub(in crate::trace) struct EventLabels(Vec<(Finder<'static>, Cause)>);

impl EventLabels {
    /// Reads a TOML file of lines such as `"L1D miss" = "dcache-miss"`.
    pub fn load(path: &Path) -> Result<EventLabels, TraceError> {
        let mut text = String::new();
        match File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        {
            Err(error) => Err(Fault::new(error)),
            Ok(length) if length as u64 > MAX_FILE_BYTES => {
                Err(Fault::new(format!("a label file holds at most {} KiB", MAX_FILE_BYTES >> 10)))
            }
            Ok(_) => EventLabels::parse(&text),
        }
        .map_err(|fault| fault.of(&path.display().to_string()))
    }

    fn parse(text: &str) -> Result<EventLabels, Fault> {
        let line = |offset: usize| {
            text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64 + 1
        };
        let entries: BTreeMap<String, Spanned<String>> = toml::from_str(text).map_err(|error| {
            let message = format!(
                "{}; each line must read like \"L1D miss\" = \"dcache-miss\"",
                error.message().replace('\n', ", ")
            );
            Fault::at(line(error.span().map_or(0, |span| span.start)), message)
        })?;
        let entry = |(label, event): (String, Spanned<String>)| {
            let (line, event) = (line(event.span().start), event.get_ref().trim());
            match Cause::named(event).filter(|&cause| Causes::EVENTS.contains(cause)) {
                _ if label.is_empty() => Err(Fault::at(line, "a label's text cannot be empty")),
                Some(cause) => Ok((Finder::new(&label).into_owned(), cause)),
                None => {
                    let events = Causes::EVENTS.to_string().replace('+', ", ");
                    Err(Fault::at(line, format!("{event:?} is no event; the events are {events}")))
                }
            }
        };
        entries.into_iter().map(entry).collect::<Result<_, _>>().map(EventLabels)
    }

    /// These, and those of a producer's texts to which they give no other meaning.
    pub(super) fn with(&self, built_in: &[(&'static str, Cause)]) -> EventLabels {
        let taken = |text: &str| self.0.iter().any(|(own, _)| own.needle() == text.as_bytes());
        let more = built_in.iter().filter(|(text, _)| !taken(text));
        let more = more.map(|&(text, cause)| (Finder::new(text), cause));
        EventLabels(self.0.iter().cloned().chain(more).collect())
    }

    /// Every event that some text marks.
    pub(super) fn causes(&self) -> Causes {
        self.0.iter().map(|&(_, cause)| cause).collect()
    }

    pub(super) fn events(&self, label: &[u8]) -> Causes {
        self.0
            .iter()
            .filter(|(text, _)| text.find(label).is_some())
            .map(|&(_, cause)| cause)
            .collect()
    }
}
