//! Figures from the papers, to stand beside ours.
//!
//! DIP: Campelo de Santana, Rogers, Eeckhout and Jahre, ASPLOS 2026. TIP and TEA: Gottschall,
//! Eeckhout and Jahre, MICRO 2021 and ISCA 2023.

use std::fmt;

use cyclestack_spec::Granularity::{self, Block, Component, Instruction};
use cyclestack_spec::Stage::{self, Commit, Dispatch};

use Mark::{Abstract, SecondHand};

pub(super) const SOURCES: &str = "Published: DIP (ASPLOS 2026) at dispatch; TIP (MICRO 2021) and TEA (ISCA 2023) at commit. (A) is from the paper's abstract, (S) from a second-hand summary.";
pub(super) const CAVEAT: &str = "The papers measured SPEC CPU2017 on a BOOM core on an FPGA. Our workloads and core differ, so their figures stand beside ours and are not reproduced by them.";

/// Where a figure was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Abstract,
    SecondHand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Published {
    pub value: f64,
    pub mark: Mark,
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Abstract => "A",
            SecondHand => "S",
        })
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.value, self.mark)
    }
}

/// Figures of one kind, by the name of the policy that stands for what the paper measured.
#[derive(Clone, Copy)]
pub(super) struct Figures(&'static [(&'static str, f64, Mark)]);

impl Figures {
    /// A policy with changed settings has another name, and so no figure.
    pub fn of(self, policy: &str) -> Option<Published> {
        let &(_, value, mark) = self.0.iter().find(|(name, ..)| *name == policy)?;
        Some(Published { value, mark })
    }
}

pub(super) fn mean_error_pct(stage: Stage, granularity: Granularity) -> Figures {
    Figures(match (stage, granularity) {
        (Dispatch, Instruction) => {
            &[("dip", 5.2, Abstract), ("dt", 26.9, Abstract), ("dt-m", 16.8, SecondHand)]
        }
        (Commit, Instruction) => &[
            ("software", 61.8, Abstract),
            ("dt", 53.1, Abstract),
            ("lci", 55.4, Abstract),
            ("nci", 9.3, Abstract),
            ("nci-ilp", 19.3, SecondHand),
            ("tip-ilp", 7.2, SecondHand),
            ("tip", 1.6, Abstract),
        ],
        (Commit, Block) => &[
            ("lci", 11.9, SecondHand),
            ("nci", 2.3, SecondHand),
            ("tip-ilp", 1.2, SecondHand),
            ("tip", 0.7, SecondHand),
        ],
        (Commit, Component) => &[
            ("tea", 2.1, Abstract),
            ("ibs", 55.6, SecondHand),
            ("spe", 55.5, SecondHand),
            ("ris", 56.0, SecondHand),
        ],
        _ => &[],
    })
}

pub(super) fn worst_error_pct(stage: Stage) -> Figures {
    Figures(match stage {
        Dispatch => &[("dip", 20.9, SecondHand), ("dt", 55.1, SecondHand)],
        Commit => &[],
    })
}

pub(super) const STORAGE_BYTES: Figures =
    Figures(&[("dip", 49.0, Abstract), ("tip", 57.0, SecondHand), ("tea", 249.0, SecondHand)]);
pub(super) const SAMPLE_BYTES: Figures =
    Figures(&[("tip", 88.0, SecondHand), ("nci", 56.0, SecondHand)]);
/// In all, with the operating system.
pub(super) const SLOWDOWN_PCT: Figures =
    Figures(&[("dip", 1.08, SecondHand), ("tip", 1.1, SecondHand), ("tea", 1.1, SecondHand)]);
