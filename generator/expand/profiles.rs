//! The profiles in which a condition holds. Conditions are evaluated for every profile at once, so that a spec's
//! errors do not depend on the target.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use clap::ValueEnum;
use indexmap::IndexSet;

use crate::base::diagnostic::Checked;
use crate::eval::{Const, Environment};
use crate::base::profile::{GPUS, LLVM_VERSIONS, Launch, OLDEST_ISA, Profile, newest_isa, spelling};
use crate::base::source::Span;
use crate::syntax::ast::Condition;

const VARIABLES: [&str; 6] = ["sm", "isa", "llvm", "ftz", "launch", "portable"];
const FTZ: usize = 3;
const LAUNCH: usize = 4;
const PORTABLE: usize = 5;

/// A profile as the values of [`VARIABLES`].
type Point = [u32; 6];

fn point(profile: &Profile) -> Point {
    [
        profile.sm,
        profile.ptx_version(),
        profile.llvm,
        profile.ftz.into(),
        profile.launch as u32,
        profile.portable.into(),
    ]
}

static ALL: LazyLock<Vec<Point>> = LazyLock::new(|| {
    let mut points = Vec::new();
    for (sm, llvm) in GPUS.iter().flat_map(|gpu| LLVM_VERSIONS.map(|llvm| (gpu.0, llvm))) {
        for isa in (OLDEST_ISA..=newest_isa(llvm))
            .filter(|&isa| Profile { sm, llvm, isa: Some(isa), ..Profile::default() }.check().is_ok())
        {
            for launch in 0..Launch::value_variants().len() as u32 {
                points.extend(
                    [[0, 0], [0, 1], [1, 0], [1, 1]].map(|[ftz, portable]| [sm, isa, llvm, ftz, launch, portable]),
                );
            }
        }
    }
    points
});

/// Every profile, told apart only by the variables that some conditions use.
#[derive(Debug)]
pub struct Grid {
    used: [bool; 6],
    points: IndexSet<Point>,
}

impl Grid {
    fn project(used: [bool; 6], point: Point) -> Point {
        std::array::from_fn(|at| if used[at] { point[at] } else { 0 })
    }

    /// For each point, whether it is a portable profile.
    pub fn portable(&self) -> impl Iterator<Item = bool> {
        self.points.iter().map(|point| point[PORTABLE] == 1)
    }
}

#[derive(Clone, Debug)]
pub struct ProfileSet {
    grid: Arc<Grid>,
    pub(super) holds: Arc<[bool]>,
}

impl ProfileSet {
    pub fn contains(&self, profile: &Profile) -> bool {
        self.grid.points.get_index_of(&Grid::project(self.grid.used, point(profile))).is_some_and(|at| self.holds[at])
    }

    /// Whether each of its profiles is in one of these sets, which are of the same declaration.
    pub fn is_within<'a>(&self, others: impl Iterator<Item = &'a Self> + Clone) -> bool {
        self.holds.iter().enumerate().all(|(at, holds)| !holds || others.clone().any(|other| other.holds[at]))
    }

    /// Whether it has some profile that flushes and launches as this one does, for any GPU and LLVM.
    pub fn shares_modes_with(&self, profile: &Profile) -> bool {
        let wanted = Grid::project(self.grid.used, point(profile));
        let mut members = self.grid.points.iter().zip(self.holds.iter()).filter(|(_, holds)| **holds);
        members.any(|(point, _)| point[FTZ] == wanted[FTZ] && point[LAUNCH] == wanted[LAUNCH])
    }
}

/// Remembers grids, and each condition's set for the values of the axes that it names.
#[derive(Default)]
pub struct Conditions {
    grids: HashMap<[bool; 6], Arc<Grid>>,
    sets: HashMap<(Span, Vec<String>), ProfileSet>,
}

impl Conditions {
    pub fn grid<'a>(&mut self, conditions: impl Iterator<Item = &'a Condition>) -> Arc<Grid> {
        let names: Vec<&String> = conditions.flat_map(|condition| &condition.names).collect();
        let used = std::array::from_fn(|at| at == PORTABLE || names.iter().any(|name| *name == VARIABLES[at]));
        let build = || Arc::new(Grid { used, points: ALL.iter().map(|point| Grid::project(used, *point)).collect() });
        self.grids.entry(used).or_insert_with(build).clone()
    }

    pub fn evaluate(
        &mut self,
        condition: Option<&Condition>,
        grid: &Arc<Grid>,
        axes: &Environment<'_>,
    ) -> Checked<ProfileSet> {
        let Some(condition) = condition else {
            return Ok(ProfileSet { grid: grid.clone(), holds: vec![true; grid.points.len()].into() });
        };
        let named = axes.bindings.iter().filter(|(axis, _)| condition.names.iter().any(|name| name == axis));
        let key = (condition.expr.span, named.map(|(_, value)| value.to_string()).collect());
        if let Some(known) = self.sets.get(&key) {
            return Ok(known.clone());
        }
        let launches: Vec<Const> =
            Launch::value_variants().iter().map(|launch| Const::Str(spelling(launch).into())).collect();
        let mut environment = axes.clone();
        let at = |point: &Point| {
            environment.bindings.truncate(axes.bindings.len());
            environment.bindings.extend(VARIABLES.into_iter().zip(point).enumerate().map(
                |(at, (name, &value))| match at {
                    FTZ | PORTABLE => (name, Const::Bool(value == 1)),
                    LAUNCH => (name, launches[value as usize].clone()),
                    _ => (name, Const::Int(value.into())),
                },
            ));
            environment.condition(&condition.expr)
        };
        let set = ProfileSet { grid: grid.clone(), holds: grid.points.iter().map(at).collect::<Checked<_>>()? };
        self.sets.insert(key, set.clone());
        Ok(set)
    }
}
