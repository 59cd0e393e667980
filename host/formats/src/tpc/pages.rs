//! Steps through a file's pages, and searches past broken headers.

use super::page::{PAGE_BYTES, RDH_BYTES, Rdh};
use crate::log::Place;
use crate::{Error, Log, Result, Source};

pub(super) struct Pages {
    source: Source,
    log: Log,
    /// Bytes from the page last handed out to the next.
    lent: usize,
}

impl Pages {
    /// Refuses a file in which nothing looks like a page.
    pub fn open(source: Source, log: &Log) -> Result<Self> {
        // Every part steps through all the pages, and the first counts what is wrong with them.
        let log = source.part().is_first().then(|| log.clone());
        let (log, lent) = (log.unwrap_or_default(), 0);
        let mut pages = Self { source, log, lent };
        pages.find_header()?;
        Ok(pages)
    }

    pub fn file(&self) -> &str {
        self.source.name()
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// For what is found on the way through the file.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// The next page's header, its offset and its bytes in use.
    pub fn next(&mut self) -> Result<Option<(Rdh, u64, &[u8])>> {
        loop {
            self.source.consume(std::mem::take(&mut self.lent));
            let Some(rdh) = self.find_header()? else {
                return Ok(None);
            };
            let ahead = self.source.ahead();
            let is_followed = ahead.len() == rdh.stride
                || (ahead.get(rdh.stride..)).is_some_and(|next| Rdh::parse(next).is_ok());
            // A wrong stride must not hide the pages that it would step over.
            let intruder = match is_followed {
                true => [rdh.size, rdh.size.next_multiple_of(16)]
                    .into_iter()
                    .find(|&at| at < rdh.stride && Rdh::is_at(&ahead[at..])),
                false => {
                    (RDH_BYTES..rdh.stride.min(ahead.len())).find(|&at| Rdh::is_at(&ahead[at..]))
                }
            };
            self.lent = intruder.unwrap_or(rdh.stride).min(ahead.len());
            let place = self.place().of("CRU", rdh.fee.cru());
            match intruder {
                Some(_) => self
                    .log
                    .damage("page_length", place, "another page begins inside it"),
                None if ahead.len() < rdh.stride => {
                    self.log
                        .damage("truncated", place, "the data ends inside this page");
                    continue;
                }
                None => {}
            }
            if self.lent >= rdh.size {
                return Ok(Some((
                    rdh,
                    self.source.offset(),
                    &self.source.ahead()[..rdh.size],
                )));
            }
        }
    }

    fn place(&self) -> Place<'_> {
        Place::new(self.source.name(), self.source.offset())
    }

    /// Leaves a whole page and the next header in view.
    fn find_header(&mut self) -> Result<Option<Rdh>> {
        loop {
            let ahead = self.source.peek(PAGE_BYTES + RDH_BYTES)?;
            let available = ahead.len();
            match (Rdh::parse(ahead), ahead) {
                (Ok((_, rdh)), _) => return Ok(Some(rdh)),
                (_, []) => return Ok(None),
                (_, [6 | 7] | [6 | 7, 64, ..]) if available < RDH_BYTES => {
                    self.log
                        .damage("truncated", self.place(), "the data ends inside a header");
                    self.source.consume(available);
                }
                _ => self.step_over_rubbish()?,
            }
        }
    }

    /// Counts an early end that fell between two pages.
    pub fn close(&self) {
        if let Some(flaw) = self.source.flaw() {
            self.log.damage("truncated", self.place(), flaw);
        }
    }

    fn step_over_rubbish(&mut self) -> Result<()> {
        let start = self.source.offset();
        // Only the sizes are wrong.
        let is_a_page = matches!(self.source.ahead(), [6 | 7, 64, _, _, _, 3, ..]);
        self.source.consume(1);
        while let ahead @ [_, ..] = self.source.peek(RDH_BYTES)?
            && !Rdh::is_at(ahead)
        {
            self.source.consume(1);
        }
        if start == 0 && self.source.ahead().is_empty() && !is_a_page {
            let cause =
                "is neither a table nor TPC raw data: it holds no page of RDH version 6 or 7";
            return Err(Error::in_file(self.file(), cause));
        }
        let lost = self.source.offset() - start;
        let detail = format_args!("no valid page header; {lost} bytes are skipped");
        self.log
            .damage("page_header", Place::new(self.file(), start), detail);
        Ok(())
    }
}
