//! Compiles many kernels at once, which is quick, and finds the ones at fault where that fails.

use anyhow::{Error, Result};

pub enum Batch<'a, T, U> {
    Done(&'a [T], U),
    Failed(&'a T, Error),
}

/// Tries all the members, and after a failure each half of them. It is lazy, so a caller can stop at the first fault.
pub fn by_halves<'a, T, U>(
    members: &'a [T],
    mut attempt: impl FnMut(&'a [T]) -> Result<U>,
) -> impl Iterator<Item = Batch<'a, T, U>> {
    let mut pending = vec![members];
    std::iter::from_fn(move || {
        loop {
            let batch = pending.pop().filter(|batch| !batch.is_empty())?;
            match (attempt(batch), batch) {
                (Ok(done), _) => return Some(Batch::Done(batch, done)),
                (Err(error), [only]) => return Some(Batch::Failed(only, error)),
                (Err(_), _) => pending.extend(batch.chunks(batch.len().div_ceil(2)).rev()),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::*;

    #[test]
    fn each_member_is_done_or_blamed_once_and_in_order() {
        let attempt = |batch: &[u32]| {
            ensure!(!batch.contains(&3), "three");
            Ok(batch.len())
        };
        let described = |batch| match batch {
            Batch::Done(members, _) => format!("{members:?}"),
            Batch::Failed(member, error) => format!("{member}: {error}"),
        };
        let batches: Vec<_> = by_halves(&[1, 2, 3, 4, 5], attempt)
            .map(described)
            .collect();
        assert_eq!(batches, ["[1, 2]", "3: three", "[4, 5]"]);
    }
}
