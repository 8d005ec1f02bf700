//! The fuzzer's bytes, read as a series of choices.

/// Past its end, every choice is the first.
pub struct Tape<'a>(pub &'a [u8]);

impl Tape<'_> {
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().map_or(0, |&byte| byte)
    }

    pub fn flag(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    pub fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// A text that is awkward to store, and now and then long.
    pub fn text(&mut self) -> String {
        let texts =
            ["ok", "", " \n", "a \"quote\"\\\n", "那些 😀 é ", "[{\"type\":1}]", "\0\x1b", "{}"];
        let byte = usize::from(self.byte());
        texts[byte % 8].repeat([1, 1, 1, 1, 1, 3, 20, 300][byte / 32])
    }
}
