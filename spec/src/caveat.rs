//! The reasons for which a figure may be doubtful.

use std::fmt;

macro_rules! caveats {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// A reason to doubt a figure. It travels with the result, into every report.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Caveat {
            $(#[doc = $meaning] $variant,)*
        }

        impl Caveat {
            /// Every caveat, in order.
            pub const ALL: &[Caveat] = &[$(Caveat::$variant),*];

            /// Its name in reports, and in a bound's `allow` list.
            pub fn name(self) -> &'static str {
                match self {
                    $(Caveat::$variant => $name,)*
                }
            }

            /// One sentence on why the figure is doubtful, and what to do.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Caveat::$variant => $meaning,)*
                }
            }
        }
    };
}

caveats! {
    Truncated "truncated"
        "The trace is cut short or has parts missing, so the figure does not describe the whole \
         run; give the whole trace.",
    Census "census"
        "Evenly spaced triggers come so often that they see nearly every instruction, which \
         flatters the policy; use a longer period or the default trigger.",
    Collisions "collisions"
        "Many triggers were dropped because an earlier sample was still being taken; use a longer \
         period.",
    Aliasing "aliasing"
        "The fixed period is in step with a loop, so more samples would not lower the error; use \
         another period or `--trigger jitter`.",
    ShortRun "short-run"
        "The run is too short for the figure to mean much; measure more instructions.",
    Clock "clock"
        "The length of a cycle in the trace is uncertain, so cycles may be miscounted; give \
         `--tick-period`.",
    Depth "depth"
        "The trace does not show the front end's depth, so back-end stalls may be counted as \
         front-end ones; give `--frontend-depth` or a longer trace.",
    Hang "hang"
        "The trace goes on long after its last commit, and that time is in no stack; check whether \
         the core hung.",
    Ambiguous "ambiguous"
        "The trace can be read in more than one way, and the choice changes the figure; check the \
         assumption that its summary states.",
    Partial "partial"
        "Only parts of the run were measured, which misses rare code and understates noise; measure \
         more or longer regions.",
    ExitStatus "exit-status"
        "The program crashed or ended with a status other than 0, so its error path may be what was measured; \
         check its inputs, or state `exit_status`.",
    Symbols "symbols"
        "Much of the time lies outside the known functions, so figures by function say little; \
         give the executable and its libraries with their symbols.",
    Unsound "unsound"
        "The policy breaks a law, so hardware could not give its figures; run `verify` on it.",
    FewInterrupts "few-interrupts"
        "The slowdown was measured on too few interrupts; measure more instructions or use a \
         shorter period.",
    UnlikeSpans "unlike-spans"
        "The same range of instructions is other work in another program, so the speed-up may \
         mislead; compare whole runs.",
    ForeignSamples "foreign-samples"
        "Many scored samples are at addresses that never commit in this run; check that they come \
         from the same executable, loaded at the same address.",
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
