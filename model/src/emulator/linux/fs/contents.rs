//! The bytes of a file that lives in memory. Clones share the pages that neither has changed.

use std::{io, sync::Arc};

use crate::emulator::fault::Trapping;
use crate::emulator::memory::{Memory, PAGE, Page, pieces, within_page};

const ZEROS: Page = [0; PAGE as usize];

#[derive(Clone, Default)]
pub struct Contents {
    /// `None` is a page of zeros. So is all that lies past the end.
    pages: Vec<Option<Arc<Page>>>,
    size: u64,
}

impl Contents {
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    /// The size counts against the memory limit.
    pub(super) fn resize(&mut self, size: u64, memory: &mut Memory) -> Trapping<()> {
        memory.charge(self.size, size)?;
        let pages = size.div_ceil(PAGE) as usize;
        let room = self.pages.try_reserve(pages.saturating_sub(self.pages.len()));
        room.map_err(|_| memory.exhausted())?;
        self.pages.resize(pages, None);
        if size < self.size
            && let Some(Some(last)) = self.pages.get_mut((size / PAGE) as usize)
        {
            Arc::make_mut(last)[within_page(size)..].fill(0);
        }
        self.size = size;
        Ok(())
    }

    /// `buffer` must end within the file.
    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) {
        for (at, piece) in pieces(offset, buffer.len()) {
            let page = self.pages[(at / PAGE) as usize].as_deref().unwrap_or(&ZEROS);
            buffer[piece.clone()].copy_from_slice(&page[within_page(at)..][..piece.len()]);
        }
    }

    pub(super) fn write_at(
        &mut self,
        data: &[u8],
        offset: u64,
        memory: &mut Memory,
    ) -> Trapping<()> {
        self.resize(self.size.max(offset.saturating_add(data.len() as u64)), memory)?;
        for (at, piece) in pieces(offset, data.len()) {
            let page = self.pages[(at / PAGE) as usize].get_or_insert_with(|| Arc::new(ZEROS));
            Arc::make_mut(page)[within_page(at)..][..piece.len()].copy_from_slice(&data[piece]);
        }
        Ok(())
    }

    pub(super) fn write_to(&self, mut out: impl io::Write) -> io::Result<()> {
        for (page, (_, piece)) in self.pages.iter().zip(pieces(0, self.size as usize)) {
            out.write_all(&page.as_deref().unwrap_or(&ZEROS)[..piece.len()])?;
        }
        out.flush()
    }
}
