//! The colours of every figure and page. Those shown together differ in lightness, not in hue alone, so they
//! survive colour blindness and printing in grey. The hues are from Paul Tol's colour schemes.

use std::fmt;

use cyclestack_spec::State;

/// A colour in sRGB. It displays as `#rrggbb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Colour(u8, u8, u8);

impl Colour {
    /// Text and axes.
    pub(crate) const INK: Self = Self(0x1a, 0x1a, 0x1a);
    /// The background.
    pub(crate) const PAPER: Self = Self(0xff, 0xff, 0xff);
    /// Grid lines and rules.
    pub(crate) const GRID: Self = Self(0xe4, 0xe4, 0xe4);

    const BLUE: Self = Self(0x00, 0x44, 0x88);
    const RED: Self = Self(0xbb, 0x55, 0x66);
    const YELLOW: Self = Self(0xdd, 0xaa, 0x33);
    const PALE: Self = Self(0xd5, 0xe2, 0xec);

    /// For lines and marks on paper. No more than four can be told apart in grey: vary the mark's shape too.
    pub(crate) const SERIES: [Self; 4] =
        [Self::BLUE, Self::YELLOW, Self::RED, Self(0x00, 0x00, 0x00)];

    /// The fill of time spent in `state`.
    pub(crate) fn of(state: State) -> Self {
        match state {
            State::Base => Self::PALE,
            State::Stall => Self::BLUE,
            State::Flush => Self::RED,
            State::Starved => Self::YELLOW,
        }
    }

    /// The colour of text that is written on this one.
    pub(crate) fn text(self) -> Self {
        if self.luminance() > 0.2 { Self::INK } else { Self::PAPER }
    }

    /// The grey that this prints as, from 0 for black to 1 for white.
    fn luminance(self) -> f64 {
        let linear = |channel: u8| (f64::from(channel) / 255.0).powf(2.2);
        0.2126 * linear(self.0) + 0.7152 * linear(self.1) + 0.0722 * linear(self.2)
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The contrast ratio of the Web Content Accessibility Guidelines.
    fn contrast(a: Colour, b: Colour) -> f64 {
        let ratio = (a.luminance() + 0.05) / (b.luminance() + 0.05);
        ratio.max(ratio.recip())
    }

    #[test]
    fn colours_shown_together_differ_in_grey() {
        for colours in [State::ALL.map(Colour::of), Colour::SERIES] {
            for (index, &a) in colours.iter().enumerate() {
                assert!(colours[..index].iter().all(|&b| contrast(a, b) > 1.5), "{a}");
            }
        }
    }

    #[test]
    fn text_can_be_read_on_every_state() {
        assert!(State::ALL.map(Colour::of).iter().all(|&fill| contrast(fill, fill.text()) > 4.4));
    }
}
