//! Ways for a body to arrive.

/// `body` in non-empty pieces. The seed decides the cuts, and whether pieces are tiny or large.
pub fn split(body: &[u8], seed: u64) -> Vec<&[u8]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let longest = 2 << random.u32(..12);
    let (mut rest, mut pieces) = (body, Vec::new());
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.len().min(random.u32(1..=longest) as usize));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

/// `body` whole, byte by byte, and split by each of `seeds`.
pub fn chunkings(body: &[u8], seeds: impl IntoIterator<Item = u64>) -> Vec<Vec<&[u8]>> {
    let fixed = [vec![body], body.chunks(1).collect()];
    fixed.into_iter().chain(seeds.into_iter().map(|seed| split(body, seed))).collect()
}
