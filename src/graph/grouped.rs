//! A counting sort, for when items need only be together with others of their key.

pub struct Grouped<T> {
    /// Where each key's items start, and where the last key's end.
    pub starts: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Clone + Default> Grouped<T> {
    /// Keys are below `keys`. Items of one key stay in their order.
    #[inline]
    pub fn new<S: Copy>(
        from: &[S],
        keys: usize,
        key: impl Fn(S) -> u32,
        pack: impl Fn(S) -> T,
    ) -> Grouped<T> {
        let mut starts = vec![0; keys + 1];
        from.iter().for_each(|&item| starts[key(item) as usize] += 1);
        (1..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![T::default(); from.len()];
        for &item in from.iter().rev() {
            let start = &mut starts[key(item) as usize];
            *start -= 1;
            items[*start] = pack(item);
        }
        Grouped { starts, items }
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}
