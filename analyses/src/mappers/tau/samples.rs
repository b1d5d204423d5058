//! Gives a timer's own time to the functions that were sampled inside it.

use std::collections::BTreeMap;

use tracemill_parsers::tau::function_of;

use super::{ARROW, Tau};
use crate::draft::Draft;
use crate::draft::tally::{EXCLUSIVE, Tallies, Tally};
use crate::model::{Class, Duty};

/// The functions on the stack of a sample, from the outermost.
pub(super) type Stack = Vec<u32>;

/// The timers and the stack in a name such as `a => [CONTEXT] a => [UNWIND] b => [SAMPLE] c`.
pub(super) fn split<'a>(draft: &mut Draft, name: &'a str) -> Option<(Vec<&'a str>, Stack)> {
    let frames: Vec<_> = name.split(ARROW).collect();
    frames.last()?.strip_prefix("[SAMPLE] ")?;
    let (position, context) = frames
        .iter()
        .enumerate()
        .find_map(|(position, frame)| Some((position, frame.strip_prefix("[CONTEXT] ")?)))?;
    let mut stack = vec![draft.name(function_of(context))];
    for frame in &frames[position + 1..] {
        let function = function_of(frame.split_once("] ").map_or(frame, |(_marker, rest)| rest));
        // Each address in a library without symbols would be a function.
        stack.push(draft.name(function.split(" ADDR 0x").next().unwrap_or(function)));
    }
    // A function is named again for each line at which it was unwound.
    stack.dedup();
    stack.remove(0);
    let timers = if position == 0 { vec![context] } else { frames[..position].to_vec() };
    (!stack.is_empty()).then_some((timers, stack))
}

/// A part of a chain's own value that belongs to a sampled function.
pub(super) struct Share<'a> {
    pub(super) chain: usize,
    pub(super) stack: &'a Stack,
    pub(super) tally: Tally,
}

/// The samples in one context, and the chains that have its value.
#[derive(Default)]
struct Context {
    samples: Vec<usize>,
    chains: Vec<usize>,
}

impl Tau {
    /// The chains of timers that these end in, from the longest.
    fn endings<'a>(&'a self, timers: &'a [u32]) -> impl Iterator<Item = usize> {
        (0..timers.len()).filter_map(|start| self.of_timers(&timers[start..]))
    }

    /// Samples can add up to more than their timer, and are then scaled down to it. Those inside MPI and other
    /// runtimes stay with the call, which says more than the library's insides do.
    pub(super) fn shares(&self, draft: &Draft, samples: &Tallies, timers: &Tallies) -> Vec<Share<'_>> {
        let mut contexts = BTreeMap::<_, Context>::new();
        for &sample in samples.by_key.keys() {
            self.endings(&self.chains[sample].timers)
                .take(1)
                .for_each(|chain| contexts.entry(chain).or_default().samples.push(sample));
        }
        for &chain in timers.by_key.keys().filter(|_| !samples.by_key.is_empty()) {
            if let Some(context) =
                self.endings(&self.chains[chain].timers).find(|context| contexts.contains_key(context))
            {
                contexts.entry(context).or_default().chains.push(chain);
            }
        }
        let mut shares = Vec::new();
        for (context, Context { samples: sampled, chains }) in contexts {
            let traits = draft.profile.traits_of(self.chains[context].last_timer());
            if traits.class != Class::Computation {
                continue;
            }
            let sum = |tallies: &Tallies, keys: &[usize]| {
                let mut sum = Tally(vec![[0.0; 2]; draft.threads.who.len()]);
                keys.iter().for_each(|key| sum.add_all(&tallies.by_key[key], |values| values));
                sum.0.into_iter().map(|values| values[EXCLUSIVE])
            };
            let wholes: Vec<_> = sum(samples, &sampled)
                .zip(sum(timers, &chains))
                .map(|(sampled, timed)| sampled.max(timed))
                .collect();
            for (&chain, &sample) in
                chains.iter().flat_map(|chain| sampled.iter().map(move |sample| (chain, sample)))
            {
                let mut tally = Tally::default();
                for (thread, (own, sampled)) in
                    timers.by_key[&chain].0.iter().zip(&samples.by_key[&sample].0).enumerate()
                {
                    let is_idle = traits.is_idle
                        && draft.threads.duties[thread] == Duty::Worker
                        && !draft.request.view.has_all_threads;
                    if own[EXCLUSIVE] > 0.0 && sampled[EXCLUSIVE] > 0.0 && !is_idle {
                        tally.add(thread, [sampled[EXCLUSIVE] * (own[EXCLUSIVE] / wholes[thread]); 2]);
                    }
                }
                shares.extend((!tally.0.is_empty()).then_some(Share {
                    chain,
                    stack: &self.chains[sample].sampled,
                    tally,
                }));
            }
        }
        shares
    }
}
