//! Steps through pages, and searches past broken headers.

use super::page::{PAGE_BYTES, RDH_BYTES, Rdh};
use crate::kind::TABLES;
use crate::log::Place;
use crate::{Error, Log, Result, Source};

/// The pages of a whole file, or of one block of a container.
pub(super) struct Pages<'a> {
    pub source: &'a mut Source,
    log: &'a Log,
    /// The offset at which they end, and whether the container's next block begins with these bytes.
    end: (u64, fn(&[u8]) -> bool),
    /// Bytes from the page last handed out to the next.
    lent: usize,
}

impl<'a> Pages<'a> {
    pub fn of_file(source: &'a mut Source, log: &'a Log) -> Self {
        Self::of_block(source, log, u64::MAX, |_| false)
    }

    pub fn of_block(
        source: &'a mut Source,
        log: &'a Log,
        end: u64,
        begins_block: fn(&[u8]) -> bool,
    ) -> Self {
        Self {
            source,
            log,
            end: (end, begins_block),
            lent: 0,
        }
    }

    /// The next page's header, its offset and its bytes in use.
    pub fn next(&mut self) -> Result<Option<(Rdh, u64, &[u8])>> {
        loop {
            self.source.consume(std::mem::take(&mut self.lent));
            let Some(rdh) = self.find_header()? else {
                return Ok(None);
            };
            let ahead = self.ahead();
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
            let is_cut = ahead.len() < rdh.stride;
            self.lent = intruder.unwrap_or(rdh.stride).min(ahead.len());
            let place = self.place().of("CRU", rdh.fee.cru());
            match intruder {
                Some(_) => self
                    .log
                    .damage("page_length", place, "another page begins inside it"),
                None if is_cut => {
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

    fn ahead(&self) -> &[u8] {
        let (ahead, (end, begins_block)) = (self.source.ahead(), self.end);
        let left = if begins_block(ahead) {
            0
        } else {
            end - self.source.offset()
        };
        &ahead[..left.min(ahead.len() as u64) as usize]
    }

    fn peek(&mut self) -> Result<&[u8]> {
        self.source.peek(PAGE_BYTES + RDH_BYTES)?;
        Ok(self.ahead())
    }

    /// Leaves a whole page and the next header in view. Refuses a file in which nothing looks like a page.
    pub fn find_header(&mut self) -> Result<Option<Rdh>> {
        loop {
            let ahead = self.peek()?;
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

    fn step_over_rubbish(&mut self) -> Result<()> {
        let start = self.source.offset();
        // Only the sizes are wrong.
        let is_a_page = matches!(self.ahead(), [6 | 7, 64, _, _, _, 3, ..]);
        self.source.consume(1);
        while let ahead @ [_, ..] = self.peek()?
            && !Rdh::is_at(ahead)
        {
            self.source.consume(1);
        }
        if start == 0 && self.ahead().is_empty() && !is_a_page {
            let cause = format!(
                "is neither a table nor TPC raw data: it holds no page of RDH version 6 or 7, and is no \
                .tf file; {TABLES}"
            );
            return Err(Error::in_file(self.source.name(), cause));
        }
        let lost = self.source.offset() - start;
        let detail = format_args!("no valid page header; {lost} bytes are skipped");
        self.log
            .damage("page_header", Place::new(self.source.name(), start), detail);
        Ok(())
    }
}
