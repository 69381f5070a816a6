//! What a Kanata log's start shows, before it is known what its stages mean.

use rustc_hash::FxHashMap;

use super::command::{Command, lines};
use super::dialect::MAX_STAGES;
use super::stated;
use crate::trace::error::excerpt;

pub(super) struct Preview<'a> {
    /// The lane-0 stages in pipeline order: by the most stages that an instruction passes before each.
    pub stages: Vec<String>,
    /// The words of the label in which an exported log states its machine.
    pub machine: Option<&'a [u8]>,
    /// Whether a micro-op is logged in the stage where it is split off before its parent is.
    pub micro_ops_lead: bool,
}

impl Preview<'_> {
    pub fn of(head: &[u8], thread: Option<u64>) -> Preview<'_> {
        let mut paths = FxHashMap::<u64, Vec<&[u8]>>::default();
        let mut depths = Vec::<(&[u8], usize)>::new();
        let mut machine = None;
        // For each stage: whether its first and its last entrant in this cycle began there, and how
        // much more often the first did than the last.
        let mut ends = FxHashMap::<&[u8], [bool; 2]>::default();
        let mut leads = FxHashMap::<&[u8], i64>::default();
        for command in lines(head).filter_map(|line| Command::parse(line).ok()) {
            match command {
                Command::Begin { id, thread: own } if thread.is_none_or(|thread| thread == own) => {
                    paths.insert(id, Vec::new());
                }
                Command::Stage { id, name } if depths.len() < MAX_STAGES => {
                    let Some(path) = paths.get_mut(&id).filter(|path| !path.contains(&name)) else {
                        continue;
                    };
                    match depths.iter_mut().find(|(known, _)| *known == name) {
                        Some((_, depth)) => *depth = path.len().max(*depth),
                        None => depths.push((name, path.len())),
                    }
                    ends.entry(name).or_insert([path.is_empty(); 2])[1] = path.is_empty();
                    path.push(name);
                }
                Command::SetCycle(_) | Command::Advance(_) => {
                    for (name, [first, last]) in ends.drain() {
                        *leads.entry(name).or_default() += i64::from(first) - i64::from(last);
                    }
                }
                Command::Label { text, .. } => {
                    machine = machine.or(text.strip_prefix(stated::MACHINE.as_bytes()));
                }
                _ => {}
            }
        }
        depths.sort_by_key(|&(_, depth)| depth);
        let stages = depths.into_iter().map(|(name, _)| excerpt(name)).collect();
        Preview { stages, machine, micro_ops_lead: leads.values().sum::<i64>() > 0 }
    }
}
