//! A tree from TAU's chains of callers, which keep only their last few frames.
//!
//! A chain hangs below the chain that ends in its callers. Where several do, it hangs below the deepest
//! path that all of those pass through, behind a frame that stands for the callers that are unknown.

use foldhash::HashMap;
use petgraph::Direction::Incoming;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use crate::draft::Draft;

const UNKNOWN_CALLERS: &str = "…";

#[derive(Clone, Copy)]
enum Vertex<'a> {
    Start,
    Chain(&'a [u32]),
    /// Every place at which these frames are the innermost.
    Callers(&'a [u32]),
}

/// The node of each chain. One of a single frame is a root.
pub(super) fn place(draft: &mut Draft, chains: &[&[u32]]) -> Vec<usize> {
    let mut graph = DiGraph::new();
    let start = graph.add_node(Vertex::Start);
    let vertices: Vec<_> = chains.iter().map(|chain| graph.add_node(Vertex::Chain(chain))).collect();
    let mut callers = HashMap::default();
    for (chain, &vertex) in chains.iter().zip(&vertices) {
        let above = match &chain[..chain.len() - 1] {
            [] => start,
            frames => *callers.entry(frames).or_insert_with(|| graph.add_node(Vertex::Callers(frames))),
        };
        graph.add_edge(above, vertex, ());
    }
    // Only the longest chains can have lost their front.
    let longest = chains.iter().map(|chain| chain.len()).max().unwrap_or(0);
    for (chain, &vertex) in chains.iter().zip(&vertices) {
        let ending = &chain[usize::from(chain.len() == longest)..];
        callers.get(ending).into_iter().for_each(|&below| _ = graph.add_edge(vertex, below, ()));
    }
    // A cut file, or a timer that was not recorded, leaves callers that nothing leads to.
    let (mut search, mut order) = (DfsPostOrder::new(&graph, start), Vec::new());
    let is_orphan = |vertex: &NodeIndex| graph.neighbors_directed(*vertex, Incoming).next().is_none();
    let (orphans, others): (Vec<_>, Vec<_>) =
        graph.node_indices().skip(1 + chains.len()).partition(is_orphan);
    for vertex in [start].into_iter().chain(orphans).chain(others) {
        if vertex != start && !search.discovered.contains(vertex.index()) {
            graph.add_edge(start, vertex, ());
        }
        search.move_to(vertex);
        order.extend(std::iter::from_fn(|| search.next(&graph)));
    }

    let dominators = simple_fast(&graph, start);
    let mut nodes = vec![None; graph.node_count()];
    let mut position = vec![0; graph.node_count()];
    order.iter().enumerate().for_each(|(place, vertex)| position[vertex.index()] = place);
    // In this order a vertex follows its dominator.
    for &vertex in order.iter().rev() {
        let Some(dominator) = dominators.immediate_dominator(vertex) else { continue };
        let above = nodes[dominator.index()];
        nodes[vertex.index()] = match graph[vertex] {
            Vertex::Chain(frames) => frames.last().map(|&last| draft.node(above, last)),
            Vertex::Callers(frames) => {
                // A recursion leads back here from further down, and is no other way in.
                let is_way_in =
                    |other: &NodeIndex| *other == start || position[other.index()] > position[vertex.index()];
                let is_certain = graph
                    .neighbors_directed(vertex, Incoming)
                    .filter(is_way_in)
                    .all(|other| other == dominator);
                let gap = (!is_certain).then(|| draft.name(UNKNOWN_CALLERS));
                let unplaced = if is_certain && dominator != start { &[][..] } else { frames };
                gap.iter().chain(unplaced).fold(above, |above, &frame| Some(draft.node(above, frame)))
            }
            Vertex::Start => None,
        };
    }
    vertices.iter().map(|vertex| nodes[vertex.index()].unwrap_or_default()).collect()
}
