//! Keeps the worst of the calls that it is shown.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};

use super::judge::{Judge, Rules, WRONG};
use super::properties::Runnable;
use super::subject::{Call, Columns, Subject};

#[derive(Clone, Debug, Default)]
pub struct Worst {
    /// In ulp.
    pub error: f64,
    pub call: Call,
    pub found: Vec<f64>,
    pub build: String,
}

impl Worst {
    /// The error as a spec records it: rounded up to two places.
    pub fn figure(&self) -> f64 {
        (self.error * 100.0).ceil() / 100.0
    }

    pub fn check_limit(&self, subject: &Subject) -> Result<()> {
        if self.error <= subject.limit {
            return Ok(());
        }
        let mut judge = Judge::new(subject, Rules::Strict);
        let verdict = match self.error {
            WRONG if subject.limit == 0.0 => "with no `accuracy`, it must be correctly rounded".into(),
            WRONG if judge.is_exact_at(&self.call) => "at these arguments it must be correctly rounded, unless `sweep.exact` says otherwise".into(),
            WRONG => "no limit excuses that".into(),
            _ => format!("that is {} ulp, and the limit is {}", self.figure(), subject.limit),
        };
        let expected = subject.show_results(&judge.expected(&self.call, &self.found));
        bail!(
            "{}({}) gave {} with {}, and the reference {expected}; {verdict}",
            subject.name,
            subject.show(&self.call),
            subject.show_results(&self.found),
            self.build
        )
    }
}

/// What one build gave for some calls.
pub struct Results<'a> {
    pub build: &'a str,
    pub flushes: bool,
    pub outputs: Columns,
}

impl<'a> Results<'a> {
    pub fn of(build: &'a dyn Runnable, inputs: &Columns) -> Result<Self> {
        Ok(Self {
            build: build.label(),
            flushes: build.flushes(),
            outputs: build.run(inputs)?,
        })
    }
}

pub struct Search<'a> {
    pub subject: &'a Subject,
    pub rules: Rules,
    /// Smaller errors are of no interest.
    floor: f64,
    worst: Mutex<Worst>,
}

impl<'a> Search<'a> {
    pub fn new(subject: &'a Subject, rules: Rules, floor: f64) -> Self {
        Self {
            subject,
            rules,
            floor,
            worst: Mutex::default(),
        }
    }

    pub fn worst(&self) -> MutexGuard<'_, Worst> {
        self.worst.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn so_far(&self) -> f64 {
        self.worst().error.max(self.floor)
    }

    /// Builds that flush come last, and are judged more kindly, so a result that has been judged once will do.
    /// Gives how many of the calls have a specified result.
    pub fn consider(&self, inputs: &Columns, builds: &[Results<'_>]) -> usize {
        let subject = self.subject;
        let mut judge = Judge::new(subject, self.rules);
        let mut so_far = self.so_far();
        let mut values = Vec::new();
        let mut count = 0;
        for at in 0..inputs[0].len() {
            let call = subject.call(inputs, at);
            if !judge.is_within(&call) {
                continue;
            }
            count += 1;
            values.clear();
            values.extend(
                subject
                    .reference
                    .results
                    .iter()
                    .map(|formula| judge.enclose(formula, &call)),
            );
            for (position, build) in builds.iter().enumerate() {
                let results = || {
                    subject
                        .results
                        .iter()
                        .zip(&build.outputs)
                        .map(|(&kind, column)| (kind, column[at]))
                };
                let is_same = |earlier: &Results<'_>| {
                    earlier
                        .outputs
                        .iter()
                        .zip(&build.outputs)
                        .all(|(a, b)| a[at] == b[at])
                };
                if builds[..position].iter().any(is_same)
                    || results().zip(&values).all(|((kind, bits), value)| {
                        judge.is_clear(&call, kind, value, bits, so_far)
                    })
                {
                    continue;
                }
                let found = subject.found(&build.outputs, at);
                let error = judge.error(&call, &found, build.flushes);
                if error >= so_far && error > 0.0 {
                    so_far = self.offer(Worst {
                        error,
                        call,
                        found,
                        build: build.build.into(),
                    });
                }
            }
        }
        count
    }

    /// Ties go by the arguments, so that the order in which threads finish does not matter.
    fn offer(&self, rival: Worst) -> f64 {
        let mut worst = self.worst();
        if rival.error > worst.error || rival.error == worst.error && rival.call > worst.call {
            *worst = rival;
        }
        worst.error
    }
}
