//! The queue of a breadth-first search on one core.

use super::{Graph, Node};
use std::collections::VecDeque;

/// Nodes, each with what the search knows of it. Their records are warmed before their turn.
pub struct Queue<T> {
    waiting: VecDeque<(Node, T)>,
    /// How many at the front are warm.
    warm: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Queue<T> {
        Queue { waiting: VecDeque::new(), warm: 0 }
    }
}

impl<T> Queue<T> {
    #[inline(always)]
    pub fn push(&mut self, node: Node, known: T) {
        self.waiting.push_back((node, known));
    }

    #[inline(always)]
    pub fn pop(&mut self, graph: &Graph) -> Option<(Node, T)> {
        if self.warm > 0 {
            self.warm -= 1;
        } else if self.waiting.len() > Graph::WARM_AT_ONCE {
            graph.warm(self.waiting.iter().take(Graph::WARM_AT_ONCE).map(|it| it.0));
            self.warm = Graph::WARM_AT_ONCE - 1;
        }
        self.waiting.pop_front()
    }
}
