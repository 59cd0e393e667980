//! A job's inputs as one stream of events.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use pulsegate_formats::{Contents, EventReader, Folder, Opener, Source};
use pulsegate_kernels::{Batch, Event};
use pulsegate_sim::compare::Subject;

use crate::{Error, Job, Kernel, Log, Result};

struct Input<T> {
    path: PathBuf,
    /// A plain file is closed until its turn, so that thousands of them can be given.
    reader: Option<Box<dyn EventReader<T>>>,
    has_given: bool,
}

pub(crate) struct Inputs<K: Kernel> {
    opener: Opener<K::Item>,
    waiting: VecDeque<Input<K::Item>>,
    contents: Contents,
    run: Option<u32>,
    lumi: Option<u32>,
    /// The number of the current input's first time frame, and of the next frame.
    frames: (u64, u64),
    log: Log,
    progress: crate::Progress,
}

impl<K: Kernel> Inputs<K> {
    /// Looks at every input, so that a bad one is refused before any work is done.
    pub fn open(job: &Job, folder: &Folder, settings: &K::Settings) -> Result<Self> {
        if job
            .inputs
            .iter()
            .filter(|&path| path == Path::new("-"))
            .count()
            > 1
        {
            return Err(Error::refused("standard input can be read only once"));
        }
        let opener = K::opener(folder, settings, &job.input_options)?;
        // A first look must not count damage twice.
        let silent = Folder::open(None, &Log::default())?;
        let probe =
            (job.inputs.len() > 1).then(|| K::opener(&silent, settings, &job.input_options));
        let (probe, mut contents) = (probe.transpose()?, Contents::default());
        let mut waiting = VecDeque::new();
        for path in &job.inputs {
            let probe = probe.as_ref().filter(|_| path.is_file());
            let reader = match probe {
                Some(probe) => probe(Source::open(path)?)?,
                None => opener(job.progress.open(path)?)?,
            };
            let own = reader.contents();
            contents.runs |= own.runs || job.run.is_some();
            contents.digis |= own.digis;
            contents.hits |= own.hits;
            contents.frames |= own.frames || !waiting.is_empty();
            waiting.push_back(Input {
                path: path.clone(),
                reader: probe.is_none().then_some(reader),
                has_given: false,
            });
        }
        Ok(Self::new(job, opener, waiting, contents))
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
            opener,
            waiting,
            contents,
            run: job.run,
            lumi: job.lumi,
            frames: (0, 0),
            log: job.log.clone(),
            progress: job.progress.clone(),
        }
    }
}

impl<K: Kernel> EventReader<K::Item> for Inputs<K> {
    fn contents(&self) -> Contents {
        self.contents
    }

    fn read_event(&mut self, items: &mut Vec<K::Item>) -> Result<Option<Event>> {
        while let Some(input) = self.waiting.front_mut() {
            let reader = match &mut input.reader {
                Some(reader) => reader,
                closed => closed.insert((self.opener)(self.progress.open(&input.path)?)?),
            };
            let known = items.len();
            let Some(mut event) = reader.read_event(items)? else {
                if !input.has_given {
                    let path = input.path.display();
                    self.log
                        .warn_once(format_args!("{path} holds no {} data", K::NAME));
                }
                self.waiting.pop_front();
                self.frames.0 = self.frames.1;
                continue;
            };
            input.has_given |= items[known..].iter().any(|item| K::size(item) > 0);
            if K::SUBJECT == Subject::Tpc {
                event.number += self.frames.0;
                self.frames.1 = event.number + 1;
            }
            (event.run, event.lumi) = (event.run.or(self.run), event.lumi.or(self.lumi));
            return Ok(Some(event));
        }
        Ok(None)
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
