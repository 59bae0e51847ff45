//! Orders a function's steps by how far a thread at each has come, so that the scheduler can tell which lanes of a warp
//! are behind. A step comes after all that lead to it, and what follows a loop comes after the whole loop.

use std::collections::{BTreeSet, HashMap};

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::NodeFiltered;

#[derive(Default)]
pub struct Order {
    /// Of each step.
    pub places: HashMap<usize, u32>,
    /// For the first step of each loop, a place after all of that loop. Lanes wait there for those in the turn before.
    pub loop_ends: HashMap<usize, u32>,
    count: u32,
}

impl Order {
    pub fn of(flow: &DiGraphMap<usize, ()>) -> Self {
        let mut order = Self::default();
        order.add(flow, &flow.nodes().collect());
        order
    }

    fn next(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn add(&mut self, flow: &DiGraphMap<usize, ()>, steps: &BTreeSet<usize>) {
        for component in kosaraju_scc(&NodeFiltered::from_fn(flow, |step| steps.contains(&step)))
            .into_iter()
            .rev()
        {
            let mut rest: BTreeSet<_> = component.iter().copied().collect();
            let is_entered = |&step: &usize| {
                flow.neighbors_directed(step, Incoming)
                    .any(|from| !rest.contains(&from))
            };
            let head = rest
                .iter()
                .copied()
                .find(is_entered)
                .or(rest.first().copied())
                .unwrap_or_default();
            rest.remove(&head);
            let place = self.next();
            self.places.insert(head, place);
            if !rest.is_empty() {
                self.add(flow, &rest);
                let end = self.next();
                self.loop_ends.insert(head, end);
            }
        }
    }
}
