//! A job's inputs as one stream of events.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pulsegate_formats::{Contents, EventReader, Folder, Opener, Source, Survey};
use pulsegate_kernels::{Batch, Event};

use crate::{Error, Job, Kernel, Log, Result};

struct Input<T> {
    path: PathBuf,
    /// A plain file is closed until its turn, so that thousands of them can be given.
    reader: Option<Box<dyn EventReader<T>>>,
    has_given: bool,
}

pub(crate) struct Inputs<K: Kernel> {
    opener: Arc<Opener<K::Item>>,
    waiting: VecDeque<Input<K::Item>>,
    contents: Contents,
    /// The number of the current input's first time frame, and of the next frame.
    frames: (u64, u64),
    job: Job,
}

fn source(job: &Job, path: &Path) -> Result<Source> {
    let source = job.open(path)?.reporting_to(&job.log);
    Ok(source.confined_to(job.share.part))
}

impl<K: Kernel> Inputs<K> {
    pub fn open(job: &Job, folder: &Folder, settings: &K::Settings) -> Result<Self> {
        Self::with_opener(job, K::opener(folder, settings, &job.input_options)?)
    }

    /// Looks at every input, so that a bad one is refused before any work is done.
    pub fn with_opener(job: &Job, opener: Opener<K::Item>) -> Result<Self> {
        if job.inputs.iter().filter(|&path| path == "-").count() > 1 {
            return Err(Error::refused("standard input can be read only once"));
        }
        if job.inputs.len() > 1 && !job.share.part.is_whole() {
            return Err(Error::refused("a part is of one input"));
        }
        let (mut contents, mut waiting) = (job.share.contents, VecDeque::new());
        for path in &job.inputs {
            // A first look must not count damage twice.
            let is_first_look = job.inputs.len() > 1 && path.is_file();
            let reader = match is_first_look {
                true => opener(Source::open(path)?.reporting_to(&Log::default()))?,
                false => opener(source(job, path)?)?,
            };
            contents = contents.union(reader.contents());
            contents.frames |= !waiting.is_empty();
            waiting.push_back(Input {
                path: path.clone(),
                reader: (!is_first_look).then_some(reader),
                has_given: false,
            });
        }
        contents.runs |= job.run.is_some();
        Ok(Self::new(job, opener, waiting, contents))
    }

    /// The same events for a second, silent pass. `None` if an input is a pipe.
    pub fn again(&self) -> Option<Self> {
        let mut job = self.job.clone();
        (job.log, job.progress) = Default::default();
        let can_repeat = |path: &Path| {
            (path != "-" && path.is_file()) || job.input_options.in_memory.contains_key(path)
        };
        let closed = |input: &Input<K::Item>| {
            can_repeat(&input.path).then(|| Input {
                path: input.path.clone(),
                reader: None,
                has_given: false,
            })
        };
        Some(Self {
            opener: self.opener.clone(),
            waiting: self.waiting.iter().map(closed).collect::<Option<_>>()?,
            contents: self.contents,
            frames: self.frames,
            job,
        })
    }

    pub fn in_memory(job: &Job, batch: Batch<K::Item>) -> Self {
        let input = Input {
            path: "the input".into(),
            reader: Some(Box::new(InMemory { batch, next: 0 })),
            has_given: false,
        };
        let opener = Box::new(|_| unreachable!("the only input is open"));
        let mut contents = Contents::default();
        (contents.digis, contents.frames) = (true, true);
        Self::new(job, opener, VecDeque::from([input]), contents)
    }

    fn new(
        job: &Job,
        opener: Opener<K::Item>,
        waiting: VecDeque<Input<K::Item>>,
        contents: Contents,
    ) -> Self {
        Self {
            opener: Arc::new(opener),
            waiting,
            contents,
            frames: (job.share.first_frame, job.share.first_frame),
            job: job.clone(),
        }
    }
}

impl<K: Kernel> EventReader<K::Item> for Inputs<K> {
    fn contents(&self) -> Contents {
        self.contents
    }

    fn read_event(&mut self, items: &mut Vec<K::Item>) -> Result<Option<Event>> {
        let job = &self.job;
        while let Some(input) = self.waiting.front_mut() {
            let reader = match &mut input.reader {
                Some(reader) => reader,
                closed => closed.insert((self.opener)(source(job, &input.path)?)?),
            };
            let (known, is_numbered) = (items.len(), reader.numbers_frames());
            let event = reader.read_event(items);
            // To a gzip stream, a cancelled read looks like its end.
            job.progress.check()?;
            let Some(mut event) = event? else {
                if !input.has_given && job.share.part.is_whole() {
                    let path = input.path.display();
                    job.log
                        .warn_once(format_args!("{path} holds no {} data", K::NAME));
                }
                self.waiting.pop_front();
                self.frames.0 = self.frames.1;
                continue;
            };
            input.has_given |= items[known..].iter().any(|item| K::size(item) > 0);
            if K::DETECTOR.is_framed {
                event.number += if is_numbered { 0 } else { self.frames.0 };
                self.frames.1 = self.frames.1.max(event.number + 1);
            }
            (event.run, event.lumi) = (event.run.or(job.run), event.lumi.or(job.lumi));
            return Ok(Some(event));
        }
        Ok(None)
    }

    fn count_frames(&mut self) -> Result<()> {
        let first = self.waiting.front_mut();
        if let Some(reader) = first.and_then(|input| input.reader.as_mut()) {
            reader.count_frames()?;
            self.contents.frames |= reader.contents().frames;
        }
        self.job.progress.check()
    }

    fn survey(&mut self, part_bytes: NonZeroU64) -> Result<Survey> {
        let only = self.waiting.pop_front().filter(|_| self.waiting.is_empty());
        let reader = only.and_then(|input| input.reader);
        let mut reader = reader.ok_or_else(|| Error::refused("a survey is of one input"))?;
        reader.survey(part_bytes)
    }
}

struct InMemory<T> {
    batch: Batch<T>,
    next: usize,
}

impl<T: Clone + Send> EventReader<T> for InMemory<T> {
    fn contents(&self) -> Contents {
        Contents::default()
    }

    fn read_event(&mut self, items: &mut Vec<T>) -> Result<Option<Event>> {
        Ok(self.batch.spans().get(self.next).map(|(event, span)| {
            self.next += 1;
            items.extend_from_slice(&self.batch.items()[span.clone()]);
            *event
        }))
    }
}
