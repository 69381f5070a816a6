//! What a Kanata log's stages and labels mean. The format leaves that to each producer.

use cyclestack_spec::Cause;

use crate::trace::error::Fault;
use crate::trace::{Producer, Replays, TraceOptions};

/// The most names of lane-0 stages in one log.
pub(super) const MAX_STAGES: usize = 256;

/// The stage that is dispatch in a log of no known producer.
pub(super) const DISPATCH: &str = "Ds";
/// Names that suggest dispatch, in lower case. A second one in a log makes a guess unsafe.
const LIKE_DISPATCH: [&str; 7] = ["ds", "dp", "da", "di", "dis", "disp", "dispatch"];

type Events = &'static [(&'static str, Cause)];

struct Preset {
    producer: Producer,
    /// Stages that its pipeline has in this order. `D` is decode or dispatch by its place.
    signature: &'static [&'static str],
    /// The only other stages that its logs may have; `None` allows any.
    others: Option<&'static [&'static str]>,
    dispatch: &'static str,
    issue: &'static str,
    commit: Option<&'static str>,
    events: Events,
}

const fn preset(
    producer: Producer,
    signature: &'static [&'static str],
    dispatch: &'static str,
    issue: &'static str,
) -> Preset {
    Preset { producer, signature, others: None, dispatch, issue, commit: None, events: &[] }
}

const PRESETS: [Preset; 7] = [
    Preset {
        events: &[
            ("i-cache-miss", Cause::IcacheMiss),
            ("D$-miss", Cause::DcacheMiss),
            ("Br-pred-miss-ex", Cause::Mispredict),
            ("Br-pred-miss-id", Cause::Mispredict),
        ],
        ..preset(Producer::Rsd, &["Np", "Ds"], "Ds", "Is")
    },
    preset(Producer::Coreblocks, &["F", "D", "Rn", "Ds"], "Ds", "IX"),
    preset(Producer::Onikiri, &["F", "Rn", "D"], "D", "I"),
    // These logs mark every record retired, so only a stage tells which ones are.
    Preset { commit: Some("CT"), ..preset(Producer::Simplescalar, &["DA", "CT"], "DA", "EX") },
    Preset { others: Some(&[]), ..preset(Producer::InOrder, &["F", "D", "E", "W"], "E", "E") },
    // Here `Ds` is a buffer before the window. What was decoded earlier passes `Dh` instead.
    Preset {
        others: Some(&["Dh", "I"]),
        ..preset(Producer::Champsim, &["F", "Dc", "Ds", "Sc", "X", "C"], "Sc", "X")
    },
    Preset {
        others: Some(&["Dc", "Ds", "I"]),
        ..preset(Producer::Champsim, &["F", "Dh", "Sc", "X", "C"], "Sc", "X")
    },
];

impl Preset {
    fn fits(&self, stages: &[String]) -> bool {
        let mut rest = stages.iter();
        self.signature.iter().all(|name| rest.any(|stage| stage == name))
            && match self.others {
                None => is_sole_candidate(self.dispatch, stages),
                Some(others) => {
                    let known = [self.signature, others].concat();
                    stages.iter().all(|stage| known.contains(&stage.as_str()))
                }
            }
    }
}

fn is_sole_candidate(dispatch: &str, stages: &[String]) -> bool {
    let suggests = |stage: &String| LIKE_DISPATCH.contains(&stage.to_lowercase().as_str());
    stages.iter().any(|stage| stage == dispatch)
        && stages.iter().all(|stage| stage == dispatch || !suggests(stage))
}

/// What the start of a stage marks.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub dispatch: bool,
    pub issue: bool,
    pub commit: bool,
    /// The last stage, in a log that retires even what never got there when the simulation ends.
    pub last: bool,
}

#[derive(PartialEq)]
pub(super) struct Dialect {
    pub producer: Option<Producer>,
    pub dispatch: String,
    pub commit: Option<String>,
    issue: Option<&'static str>,
    pub events: Events,
}

impl Dialect {
    /// The dialect of a log with these lane-0 stages, in pipeline order.
    /// `stated` says whether it was exported, and so states its own machine.
    pub fn choose(
        stages: &[String],
        stated: bool,
        options: &TraceOptions,
    ) -> Result<Dialect, Fault> {
        if stated {
            return Dialect::of_export(options);
        }
        if options.producer == Some(Producer::Cyclestack) {
            return Err(Fault::new(
                "the log does not start as an export does; leave out --producer",
            ));
        }
        if stages.is_empty() {
            return Err(Fault::new(match options.thread {
                Some(thread) => {
                    format!("no instruction of --thread {thread} starts a lane-0 stage")
                }
                None => "no instruction starts a lane-0 stage".to_owned(),
            }));
        }
        let preset = PRESETS.iter().find(|preset| match options.producer {
            Some(producer) => preset.producer == producer,
            None => preset.fits(stages),
        });
        let found = || format!("the lane-0 stages are {}", stages.join(", "));
        let dispatch = (options.dispatch_stage.as_deref())
            .or(preset.map(|preset| preset.dispatch))
            .or(is_sole_candidate(DISPATCH, stages).then_some(DISPATCH));
        let Some(dispatch) = dispatch else {
            return Err(Fault::new(format!(
                "the dispatch stage is ambiguous: {}; name the one in which an instruction enters \
                 the window with --dispatch-stage",
                found()
            )));
        };
        let commit = options.commit_stage.as_deref().or(preset.and_then(|preset| preset.commit));
        for (flag, name) in [("--dispatch-stage", Some(dispatch)), ("--commit-stage", commit)] {
            if let Some(name) = name.filter(|name| !stages.iter().any(|stage| stage == name)) {
                let message =
                    format!("there is no stage `{name}`: {}; give one with {flag}", found());
                return Err(Fault::new(message));
            }
        }
        Ok(Dialect {
            producer: preset.map(|preset| preset.producer),
            dispatch: dispatch.to_owned(),
            commit: commit.map(str::to_owned),
            issue: preset.map(|preset| preset.issue),
            events: preset.map_or(&[], |preset| preset.events),
        })
    }

    fn of_export(options: &TraceOptions) -> Result<Dialect, Fault> {
        let flags = [
            ("--producer", options.producer.is_some_and(|given| given != Producer::Cyclestack)),
            (
                "--dispatch-stage",
                options.dispatch_stage.as_ref().is_some_and(|given| given != DISPATCH),
            ),
            ("--commit-stage", options.commit_stage.is_some()),
            ("--frontend-depth", options.frontend_depth.is_some()),
            ("--replays", options.replays != Replays::Infer),
            ("--labels", options.labels.is_some()),
        ];
        if let Some((flag, _)) = flags.iter().find(|(_, given)| *given) {
            return Err(Fault::new(format!(
                "an exported log states its own stages, flushes and events; leave out {flag}"
            )));
        }
        Ok(Dialect {
            producer: Some(Producer::Cyclestack),
            dispatch: DISPATCH.to_owned(),
            commit: None,
            issue: None,
            events: &[],
        })
    }

    pub fn role(&self, stage: &str) -> Role {
        Role {
            dispatch: stage == self.dispatch,
            issue: Some(stage) == self.issue,
            commit: Some(stage) == self.commit.as_deref(),
            last: stage == "C" && self.producer == Some(Producer::Champsim),
        }
    }
}
