//! A service in a process of its own.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::wait_until;
use crate::support::{Pulsegate, Sample, read_text};

/// Dropping it is `kill -9`.
pub struct Running {
    child: Child,
    log: PathBuf,
    /// Of the stream.
    pub address: String,
    pub metrics_address: String,
}

/// One scrape.
pub struct Metrics(pub String);

impl Metrics {
    /// Of the series of `pulsegate_NAME` whose labels contain `labels`.
    #[track_caller]
    pub fn sum(&self, name: &str, labels: &str) -> u64 {
        let family = format!(
            "# TYPE pulsegate_{}",
            name.trim_end_matches("_total").trim_end_matches("_count")
        );
        assert!(
            self.0.contains(&family) || name.contains("refused"),
            "no {name} in\n{}",
            self.0
        );
        let values = self.0.lines().filter_map(|line| {
            let (own, value) = line
                .strip_prefix("pulsegate_")?
                .strip_prefix(name)?
                .rsplit_once(' ')?;
            ((own.is_empty() || own.starts_with('{')) && own.contains(labels)).then_some(value)
        });
        values.map(|value| value.parse::<u64>().unwrap()).sum()
    }

    /// Events in, out and damaged.
    pub fn events(&self, source: &str) -> [u64; 3] {
        [
            "events_in_total",
            "events_out_total",
            "events_damaged_total",
        ]
        .map(|name| self.sum(name, source))
    }
}

impl Running {
    /// Returns when it is ready.
    #[track_caller]
    pub fn start(Pulsegate(mut command): Pulsegate, sample: &Sample) -> Self {
        let log = sample.path("service.log");
        let file = File::options()
            .create(true)
            .append(true)
            .open(&log)
            .unwrap();
        command
            .env_remove("NOTIFY_SOCKET")
            .stdout(Stdio::piped())
            .stderr(file);
        let mut running = Self {
            child: command.spawn().unwrap(),
            log,
            address: String::new(),
            metrics_address: String::new(),
        };
        for line in BufReader::new(running.child.stdout.take().unwrap()).lines() {
            match line.unwrap().rsplit_once(' ') {
                Some(("listening on", address)) => running.address = address.into(),
                Some(("metrics on", url)) => {
                    running.metrics_address = url.split('/').nth(2).unwrap().into()
                }
                Some(_) => {}
                None => return running,
            }
        }
        panic!("the service did not start:\n{}", running.log());
    }

    pub fn log(&self) -> String {
        read_text(&self.log)
    }

    /// The status and the body. `headers` are whole lines.
    pub fn request(&self, method_and_path: &str, headers: &str) -> (u16, String) {
        let mut socket = TcpStream::connect(&self.metrics_address).unwrap();
        let request = format!("{method_and_path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n");
        socket.write_all(request.as_bytes()).unwrap();
        let response = std::io::read_to_string(socket).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), body.to_owned())
    }

    pub fn health(&self) -> (u16, String) {
        self.request("GET /healthz", "")
    }

    /// Every scrape must add up.
    #[track_caller]
    pub fn metrics(&self) -> Metrics {
        let metrics = Metrics(self.request("GET /metrics", "").1);
        let [events_in, out, damaged] = metrics.events("");
        assert_eq!(
            events_in,
            out + damaged + metrics.sum("events_in_flight", ""),
            "{}",
            metrics.0
        );
        metrics
    }

    /// Until a sum of series has reached this value, which it must not pass.
    #[track_caller]
    pub fn wait_for(&self, name: &str, labels: &str, value: u64) {
        let what = format!("{name} {labels} is {value}");
        wait_until(&what, || self.metrics().sum(name, labels) >= value);
        assert_eq!(self.metrics().sum(name, labels), value, "{name} {labels}");
    }

    pub fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    pub fn exits(mut self, status: i32) {
        wait_until("the service exits", || {
            self.child.try_wait().unwrap().is_some()
        });
        assert_eq!(
            self.child.wait().unwrap().code(),
            Some(status),
            "{}",
            self.log()
        );
        assert!(!self.log().contains("panicked"), "{}", self.log());
    }

    #[track_caller]
    pub fn stop(self) {
        self.signal("TERM");
        self.exits(0);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
