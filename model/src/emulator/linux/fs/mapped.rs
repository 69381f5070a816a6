//! Mapped files. A mapping holds a copy of its part of the file, and the calls here keep the two equal.
//!
//! What the program stores in a shared mapping reaches the file when something is about to look.

use std::{fmt::Write, ops::Range, path::PathBuf};

use super::stream::{Device, Node, PATH_ONLY};
use super::tree::STANDARD_INPUT;
use super::{CHUNK, Errno, Files, Memory, Reply, Trap, Trapping};
use super::{contents::Contents, drafts::DraftId};
use crate::emulator::linux::time;
use crate::emulator::memory::{ADDRESS_END, Backing, PAGE, Page, Region, View, page_start};

/// A file that has been mapped.
#[derive(Clone)]
pub(super) struct Mapped {
    pub path: PathBuf,
    /// `None` is the host's file at `path`. It is not kept open, since the host limits open files.
    pub node: Option<Node>,
}

impl Mapped {
    pub(super) fn draft(&self) -> Option<DraftId> {
        self.node.as_ref()?.draft()
    }
}

/// The bytes of its file that these addresses of a view show.
fn offsets(addresses: &Range<u64>, view: View) -> Range<u64> {
    addresses.start.wrapping_sub(view.base)..addresses.end.wrapping_sub(view.base)
}

/// The pages that show some of these bytes of a file.
fn showing(file: usize, bytes: &Range<u64>, memory: &Memory) -> Vec<(Range<u64>, Region, View)> {
    let overlap = |(addresses, region): (Range<u64>, Region)| {
        let view = region.view().filter(|view| view.file == file)?;
        let shown = offsets(&addresses, view);
        let start = page_start(bytes.start).max(shown.start);
        let end = bytes.end.min(shown.end).next_multiple_of(PAGE);
        let [from, to] = [start, end].map(|offset| offset.wrapping_add(view.base));
        (start < end).then_some((from..to, region, view))
    };
    memory.regions().within(0..u64::MAX).filter_map(overlap).collect()
}

impl Files {
    /// A view of an open file, as yet without a place. There is none of `/dev/zero`.
    pub fn view(&mut self, descriptor: u64, is_shared: bool, writes: bool) -> Reply<Option<View>> {
        let stream = self.descriptors.get(descriptor)?;
        let may_become_writable = !is_shared || stream.may_write();
        Errno::BadDescriptor.unless(stream.flags & PATH_ONLY == 0)?;
        Errno::Access.unless(stream.may_read() && (may_become_writable || !writes))?;
        let node = match &stream.node {
            Node::Device(Device::Zero) => return Ok(None),
            Node::Host(..) if stream.path.as_os_str() != STANDARD_INPUT => None,
            Node::Host(..) | Node::Draft(_) | Node::Text(_) => Some(stream.node.clone()),
            _ => return Err(Errno::NoDevice.into()),
        };
        let new = Mapped { path: stream.path.clone(), node };
        let is_same = |old: &Mapped| {
            old.draft() == new.draft() && (old.draft().is_some() || old.path == new.path)
        };
        let file = self.mapped.iter().position(is_same).unwrap_or_else(|| {
            self.mapped.push(new);
            self.mapped.len() - 1
        });
        Ok(Some(View { file, base: 0, is_shared, may_become_writable, is_past_end: false }))
    }

    /// Maps whole pages, with the contents that their backing has now.
    pub fn load(&mut self, range: Range<u64>, region: Region, memory: &mut Memory) -> Reply<()> {
        let Some(view) = region.view() else {
            memory.discard(range.clone());
            memory.map(range, region);
            return Ok(());
        };
        self.check_sharing(&range, region, memory)?;
        memory.unmap(range.clone());
        let (Mapped { path, node }, bytes) =
            (self.mapped[view.file].clone(), offsets(&range, view));
        let node = match node {
            Some(node) => node,
            None => self.tree.disk.find(&path)?.ok_or(Errno::Io)?,
        };
        self.update(&node, &bytes, memory)?;
        let length = self.tree.drafts.size(&node).min(bytes.end).saturating_sub(bytes.start);
        let end = range.start + length.next_multiple_of(PAGE);
        for (part, is_past_end) in [(range.start..end, false), (end..range.end, true)] {
            memory.map(
                part,
                Region { backing: Backing::File(View { is_past_end, ..view }), ..region },
            );
        }
        for done in (0..length).step_by(CHUNK as usize) {
            let mut chunk = vec![0; CHUNK.min(length - done) as usize];
            self.tree.drafts.read_at(&node, &mut chunk, bytes.start + done)?;
            if node.is_on_disk() {
                self.opened.add_read(&path, &chunk);
            }
            memory.initialise(range.start + done, &chunk)?;
        }
        self.count(length).map(drop)
    }

    /// Two copies of one page could not show each other's stores.
    pub fn check_sharing(&self, range: &Range<u64>, new: Region, memory: &Memory) -> Reply<()> {
        let Some(view) = new.view().filter(|view| view.is_shared) else { return Ok(()) };
        let clashes = |(other, old, its): (Range<u64>, Region, View)| {
            let is_replaced = range.start <= other.start && other.end <= range.end;
            its.is_shared && !is_replaced && (old.may.write || new.may.write)
        };
        match showing(view.file, &offsets(range, view), memory).into_iter().any(clashes) {
            true => Err(Trap::Unmodelled("write to a file that it has mapped twice").into()),
            false => Ok(()),
        }
    }

    /// Copies what the shared, writable mappings at these addresses hold to their files.
    pub fn write_back(&mut self, range: Range<u64>, memory: &mut Memory) -> Trapping<()> {
        let writable = memory.regions().within(range).filter(|(_, region)| region.may.write);
        let views = writable.filter_map(|(part, region)| Some((part, region.view()?)));
        for (part, view) in views.filter(|(_, view)| view.is_shared).collect::<Vec<_>>() {
            let Some(draft) = self.mapped[view.file].draft() else { continue };
            let (contents, bytes) = (self.tree.drafts.contents(draft), offsets(&part, view));
            for offset in (bytes.start..bytes.end.min(contents.size())).step_by(PAGE as usize) {
                let mut page = vec![0; PAGE.min(contents.size() - offset) as usize];
                memory.peek(offset.wrapping_add(view.base), &mut page);
                contents.write_at(&page, offset, memory)?;
            }
        }
        Ok(())
    }

    /// Where these bytes of a file that the program has written are mapped.
    pub(super) fn views_of(
        &self,
        draft: DraftId,
        bytes: &Range<u64>,
        memory: &Memory,
    ) -> Vec<(Range<u64>, Region, View)> {
        let file = self.mapped.iter().position(|file| file.draft() == Some(draft));
        file.map(|file| showing(file, bytes, memory)).unwrap_or_default()
    }

    /// Brings these bytes of a file up to date with its mappings.
    pub(super) fn update(
        &mut self,
        node: &Node,
        bytes: &Range<u64>,
        memory: &mut Memory,
    ) -> Trapping<()> {
        let views = node.draft().map(|draft| self.views_of(draft, bytes, memory));
        views.into_iter().flatten().try_for_each(|(part, ..)| self.write_back(part, memory))
    }

    /// Changes these bytes of a file, or its size to one among them. The mappings show that, apart
    /// from the private pages that the program has changed.
    pub(super) fn edit(
        &mut self,
        draft: DraftId,
        bytes: Range<u64>,
        memory: &mut Memory,
        change: impl FnOnce(&mut Contents, &mut Memory) -> Trapping<()>,
    ) -> Reply<()> {
        let (node, size) = (Node::Draft(draft), self.tree.drafts.contents(draft).size());
        let bytes = bytes.start.min(size)..bytes.end;
        self.update(&node, &bytes, memory)?;
        // Each part, and the offset that the file must end before if it is not to keep its contents.
        let mut parts = Vec::new();
        for (part, region, view) in self.views_of(draft, &bytes, memory) {
            if view.is_shared || view.is_past_end {
                parts.push((part, region, u64::MAX));
                continue;
            }
            for page in part.step_by(PAGE as usize) {
                let offset = page.wrapping_sub(view.base);
                let [mut ours, mut its]: [Page; 2] = [[0; _]; 2];
                memory.peek(page, &mut ours);
                self.tree.drafts.read_at(&node, &mut its, offset)?;
                parts.push((
                    page..page + PAGE,
                    region,
                    if ours == its { u64::MAX } else { offset },
                ));
            }
        }
        let file = self.tree.drafts.get_mut(draft);
        change(&mut file.contents, memory)?;
        file.times[1] = time::START.saturating_add(self.now);
        let size = file.contents.size();
        parts.retain(|&(.., end)| size <= end);
        parts.iter().for_each(|(part, ..)| memory.unmap(part.clone()));
        parts.into_iter().try_for_each(|(part, region, _)| self.load(part, region, memory))
    }

    /// The text of `/proc/self/maps`.
    pub(super) fn maps(&self, memory: &Memory) -> String {
        let mut text = String::new();
        for (Range { start, end }, region) in memory.regions().within(0..u64::MAX) {
            let (Region { may, backing }, view) = (region, region.view());
            let shared = backing == Backing::SharedAnonymous || view.is_some_and(|it| it.is_shared);
            let flags = [(may.read, "r-"), (may.write, "w-"), (may.execute, "x-"), (shared, "sp")];
            let flags =
                flags.map(|(is_set, letters)| &letters[usize::from(!is_set)..][..1]).concat();
            let (offset, name) = match view {
                Some(View { file, base, .. }) => {
                    (start.wrapping_sub(base), self.tree.mounts.shown(&self.mapped[file].path))
                }
                None => (0, if end == ADDRESS_END { "[stack]" } else { "" }.into()),
            };
            let name = name.display();
            _ = writeln!(text, "{start:08x}-{end:08x} {flags} {offset:08x} 00:00 0 {name}");
        }
        text
    }
}
