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
}

impl Preview<'_> {
    pub fn of(head: &[u8], thread: Option<u64>) -> Preview<'_> {
        let mut paths = FxHashMap::<u64, Vec<&[u8]>>::default();
        let mut depths = Vec::<(&[u8], usize)>::new();
        let mut machine = None;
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
                    path.push(name);
                }
                Command::Label { text, .. } => {
                    machine = machine.or(text.strip_prefix(stated::MACHINE.as_bytes()));
                }
                _ => {}
            }
        }
        depths.sort_by_key(|&(_, depth)| depth);
        Preview { stages: depths.into_iter().map(|(name, _)| excerpt(name)).collect(), machine }
    }
}
