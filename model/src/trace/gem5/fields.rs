//! The colon-separated fields of an O3PipeView line. Most of a trace's reading time is spent here.

use memchr::memchr;

use crate::trace::raw::{LAST, NEVER, Tick};

/// The text from some point in a line to the end of its block.
pub(super) struct Fields<'a>(pub &'a [u8]);

/// A word with `byte` in each of its bytes.
const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

impl<'a> Fields<'a> {
    /// Steps over `word` if it comes next.
    #[inline(always)]
    pub fn keyword<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let rest = self.0.split_first_chunk().filter(|(start, _)| *start == word);
        rest.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// A decimal field. An empty one is 0.
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        self.skip_padding();
        let mut value = self.eight_digits().unwrap_or(0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
            self.0 = rest;
        }
        self.end_field().then_some(value)
    }

    #[inline(always)]
    pub fn tick(&mut self) -> Option<Tick> {
        self.number().filter(|&tick| tick <= LAST)
    }

    /// The tick of a stage after fetch, where 0 says that it was not reached.
    #[inline(always)]
    pub fn stage_tick(&mut self) -> Option<Tick> {
        self.tick().map(|tick| if tick == 0 { NEVER } else { tick })
    }

    /// A hexadecimal field.
    #[inline]
    pub fn address(&mut self) -> Option<u64> {
        self.skip_padding();
        self.keyword(b"0x");
        let (mut value, mut digits) = (0, 0);
        while let Some(digit) = self.0.get(digits).and_then(|&byte| char::from(byte).to_digit(16)) {
            (value, digits) = (value << 4 | u64::from(digit), digits + 1);
        }
        self.0 = &self.0[digits..];
        ((1..=16).contains(&digits) && self.end_field()).then_some(value)
    }

    /// All up to the line's end, colons included.
    #[inline]
    pub fn rest_of_line(&mut self) -> &'a [u8] {
        let (line, rest) = self.0.split_at(memchr(b'\n', self.0).unwrap_or(self.0.len()));
        self.0 = rest;
        line.trim_ascii()
    }

    /// The text from the next line on.
    #[inline(always)]
    pub fn next_line(mut self) -> &'a [u8] {
        // Lines are short, so a word at a time beats a call of `memchr`.
        while let Some((word, rest)) = self.0.split_first_chunk() {
            let word = u64::from_le_bytes(*word) ^ each(b'\n');
            let newlines = word.wrapping_sub(each(1)) & !word & each(0x80);
            if newlines != 0 {
                return &self.0[newlines.trailing_zeros() as usize / 8 + 1..];
            }
            self.0 = rest;
        }
        memchr(b'\n', self.0).map_or(&[], |end| &self.0[end + 1..])
    }

    /// Takes up to eight leading digits at once.
    #[inline(always)]
    fn eight_digits(&mut self) -> Option<u64> {
        let word = u64::from_le_bytes(*self.0.first_chunk()?) ^ each(b'0');
        // A byte's top bit is set if it is above 9. Carries spoil only bytes after such a one.
        let others = (word.wrapping_add(each(0x76)) | word) & each(0x80);
        let digits = others.trailing_zeros() / 8;
        let word = word.checked_shl(64 - 8 * digits)?;
        self.0 = &self.0[digits as usize..];
        // Neighbours are joined into numbers of two digits, of four, and of eight.
        let word = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let word = (word.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        Some(word.wrapping_mul(10_000 << 32 | 1) >> 32)
    }

    #[inline(always)]
    fn skip_padding(&mut self) {
        while let [b' ' | b'\t' | b'\r', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// Steps over a field's colon, or stays before the line's end.
    #[inline(always)]
    fn end_field(&mut self) -> bool {
        self.skip_padding();
        self.keyword(b":") || self.0.first() == Some(&b'\n')
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_field_is_the_number_that_the_standard_library_reads(
            field in "[0-9]{1,21}|[0-9]{0,9}[/;a\u{b0}-\u{ff}][0-9]{0,3}",
            rest in "(\n|:)[0-9]{0,9}",
        ) {
            let line = format!("{field}{rest}");
            prop_assert_eq!(Fields(line.as_bytes()).number(), field.parse().ok());
        }
    }
}
