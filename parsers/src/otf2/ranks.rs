//! World ranks: those of the locations, and those that a rank in a communicator stands for.

use foldhash::HashMap;

use super::definitions::{Definitions, Record};

const MPI: u64 = 4;
const WORLD_OF_LOCATIONS: u64 = 4;
const RANKS: u64 = 5;
const SELF: u64 = 6;
const WORLD_OF_GROUPS: u64 = 7;
const GLOBAL_MEMBERS: u64 = 1;
pub(super) const PROCESS_GROUP: u64 = 1;

/// Its type and paradigm. Before version 1.2 the types had other numbers.
fn kind_of(group: &Record) -> (u64, u64) {
    match (group.later("type"), group.get("old_type")) {
        (Some(kind), _) => (kind, group.get("paradigm")),
        (None, 4) => (RANKS, MPI),
        (None, 5) => (SELF, MPI),
        (None, 6) => (WORLD_OF_LOCATIONS, MPI),
        (None, other) => (other, 0),
    }
}

/// The world ranks of a group's members.
#[derive(Debug)]
enum Members {
    Listed(Vec<Option<i32>>),
    /// Its ranks are those of this paradigm's world.
    OfWorld(u64),
    Own,
}

#[derive(Debug)]
pub(super) struct Communicator {
    /// The second is that of an intercommunicator.
    groups: (u64, Option<u64>),
    pub(super) size: Option<u64>,
    pub(super) paradigm: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Ranks {
    of_locations: HashMap<u64, i32>,
    worlds: HashMap<u64, Vec<Option<i32>>>,
    groups: HashMap<u64, Members>,
    /// For the first group of each intercommunicator, its ranks in order.
    sorted: HashMap<u64, Vec<Option<i32>>>,
    pub(super) communicators: HashMap<u64, Communicator>,
    pub(super) has_mpi: bool,
}

impl Ranks {
    pub(super) fn of(definitions: &Definitions) -> Self {
        let (locations, groups) = (definitions.by_id(&["Location"]), definitions.by_id(&["LocationGroup"]));
        let group_of = |location: u64| Some(locations.get(&location)?.get("group"));
        let mut lists = HashMap::<_, (u64, &[u64])>::default();
        for group in definitions.of_kind(&["Group"]).filter(|group| !group.members.is_empty()) {
            if let (kind @ (WORLD_OF_LOCATIONS | WORLD_OF_GROUPS), paradigm) = kind_of(group) {
                lists.entry(paradigm).or_insert((kind, &group.members));
            }
        }
        let mut ranks = Self { has_mpi: lists.contains_key(&MPI), ..Self::default() };
        // Without MPI, the processes are numbered in the order of their ids.
        let mut processes: Vec<_> = groups
            .iter()
            .filter(|(_, group)| group.get("type") == PROCESS_GROUP)
            .map(|(&id, _)| id)
            .collect();
        processes.sort_unstable();
        let mut of_groups = HashMap::default();
        match lists.get(&MPI).copied().unwrap_or((WORLD_OF_GROUPS, &processes)) {
            (WORLD_OF_GROUPS, members) => {
                members.iter().zip(0..).for_each(|(&group, rank)| _ = of_groups.entry(group).or_insert(rank))
            }
            (_, members) => {
                for (&location, rank) in members.iter().zip(0..) {
                    ranks.of_locations.entry(location).or_insert(rank);
                    group_of(location)
                        .into_iter()
                        .for_each(|group| _ = of_groups.entry(group).or_insert(rank));
                }
            }
        }
        let of_group = |group: u64| {
            of_groups.get(&group).or_else(|| of_groups.get(&groups.get(&group)?.get("creator"))).copied()
        };
        for &location in locations.keys() {
            group_of(location)
                .and_then(of_group)
                .into_iter()
                .for_each(|rank| _ = ranks.of_locations.entry(location).or_insert(rank));
        }
        for (&paradigm, &(kind, members)) in &lists {
            let rank = |(&member, place): (&u64, i32)| match kind {
                _ if paradigm == MPI => Some(place),
                WORLD_OF_GROUPS => of_group(member),
                _ => ranks.of_location(member),
            };
            let world = members.iter().zip(0..).map(rank).collect();
            ranks.worlds.insert(paradigm, world);
        }
        ranks.add_communicators(definitions);
        ranks
    }

    fn add_communicators(&mut self, definitions: &Definitions) {
        let groups = definitions.by_id(&["Group"]);
        for (id, communicator) in definitions.by_id(&["Comm", "InterComm"]) {
            let (first, second) = (
                communicator.later("group_a").unwrap_or(communicator.get("group")),
                communicator.later("group_b"),
            );
            for (id, group) in
                [Some(first), second].into_iter().flatten().filter_map(|id| Some((id, *groups.get(&id)?)))
            {
                let (kind, paradigm) = kind_of(group);
                let world = self.worlds.get(&paradigm).map_or(&[][..], Vec::as_slice);
                self.groups.entry(id).or_insert_with(|| match kind {
                    SELF => Members::Own,
                    RANKS if group.later("flags").unwrap_or(0) & GLOBAL_MEMBERS == 0 => Members::Listed(
                        group
                            .members
                            .iter()
                            .map(|&member| *world.get(usize::try_from(member).ok()?)?)
                            .collect(),
                    ),
                    _ => Members::OfWorld(paradigm),
                });
            }
            if let (Some(_), Some(group)) = (second, groups.get(&first)) {
                self.sorted.entry(first).or_insert_with(|| {
                    let mut ranks: Vec<_> =
                        group.members.iter().map(|&member| member.try_into().ok()).collect();
                    ranks.sort_unstable();
                    ranks
                });
            }
            let size_of = |id: u64| {
                groups
                    .get(&id)
                    .map(|group| if kind_of(group).0 == SELF { 1 } else { group.members.len() as u64 })
            };
            let size = size_of(first).map(|size| size + second.and_then(size_of).unwrap_or(0));
            self.communicators.insert(
                id,
                Communicator {
                    groups: (first, second),
                    size,
                    paradigm: groups.get(&first).map(|group| kind_of(group).1),
                },
            );
        }
    }

    pub(super) fn of_location(&self, location: u64) -> Option<i32> {
        self.of_locations.get(&location).copied()
    }

    /// `intra`, `inter` or `self`.
    pub(super) fn kind_of(&self, communicator: &Communicator) -> &'static str {
        match (communicator.groups.1, self.groups.get(&communicator.groups.0)) {
            (Some(_), _) => "inter",
            (_, Some(Members::Own)) => "self",
            _ => "intra",
        }
    }

    /// The world rank that `rank` stands for, when the process `own` names it in a communicator.
    pub(super) fn peer(&self, communicator: u64, rank: u64, own: Option<i32>) -> Option<i32> {
        let group = match self.communicators.get(&communicator)?.groups {
            (first, Some(second)) if self.sorted.get(&first)?.binary_search(&own).is_ok() => second,
            (first, _) => first,
        };
        let members = match self.groups.get(&group)? {
            Members::Own => return own.filter(|_| rank == 0),
            Members::Listed(members) => members,
            Members::OfWorld(paradigm) => self.worlds.get(paradigm)?,
        };
        *members.get(usize::try_from(rank).ok()?)?
    }
}
