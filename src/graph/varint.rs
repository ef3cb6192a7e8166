//! Variable-length integers that decode without a branch per byte: the low bits of the first
//! byte give the length in unary, and one unaligned load gives the rest.

/// Reads are eight bytes wide, so a finished buffer ends with this much slack.
const PADDING: usize = 8;

/// The most bytes that a number takes.
pub const LONGEST: usize = 9;

#[derive(Default)]
pub struct Encoder {
    /// Longer than what was pushed, so that writes can be eight bytes wide.
    buffer: Vec<u8>,
    len: usize,
}

/// Returns how many bytes the number takes.
#[inline(always)]
fn encode(value: u64, room: &mut [u8]) -> usize {
    let room: &mut [u8; LONGEST] = room.first_chunk_mut().expect("room was made");
    if value >= 1 << 56 {
        room[0] = 0;
        room[1..].copy_from_slice(&value.to_le_bytes());
        return LONGEST;
    }
    // A seventh, for any number of bits that there can be.
    let extra_bytes = ((value | 1).ilog2() * 37) >> 8;
    room[..8].copy_from_slice(&((value << 1 | 1) << extra_bytes).to_le_bytes());
    extra_bytes as usize + 1
}

impl Encoder {
    #[inline(always)]
    fn make_room(&mut self, numbers: usize) {
        if self.buffer.len() < self.len + numbers * LONGEST {
            self.grow(numbers);
        }
    }

    #[cold]
    fn grow(&mut self, numbers: usize) {
        self.buffer.resize(self.len + numbers * LONGEST + (16 << 10), 0);
    }

    #[inline(always)]
    pub fn push(&mut self, value: u64) {
        self.make_room(1);
        self.len += encode(value, &mut self.buffer[self.len..]);
    }

    /// Calls `note` with each number's place among these, and the offset that it gets.
    #[inline(always)]
    pub fn extend(&mut self, values: &[u64], mut note: impl FnMut(usize, usize)) {
        self.make_room(values.len());
        let (buffer, mut len) = (&mut self.buffer[..], self.len);
        for (place, &value) in values.iter().enumerate() {
            note(place, len);
            len += encode(value, &mut buffer[len..]);
        }
        self.len = len;
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Hands over what was pushed and starts again, keeping the working buffer.
    pub fn finish(&mut self) -> Box<[u8]> {
        self.make_room(1);
        self.buffer[..std::mem::take(&mut self.len) + PADDING].into()
    }
}

/// Reads what an [`Encoder`] wrote. Reading more than that is a bug and may panic.
#[derive(Clone, Copy)]
pub struct Decoder<'a>(pub &'a [u8]);

impl Decoder<'_> {
    #[inline(always)]
    pub fn pop(&mut self) -> u64 {
        let word = |bytes: &[u8]| u64::from_le_bytes(*bytes.first_chunk().expect("padded"));
        let bits = word(self.0);
        let len = bits.trailing_zeros() as usize + 1;
        if len > 8 {
            let value = word(&self.0[1..]);
            self.0 = &self.0[9..];
            return value;
        }
        self.0 = &self.0[len..];
        bits << (64 - 8 * len) >> (64 - 7 * len)
    }
}

/// Maps numbers near zero, of either sign, to small numbers.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_at_every_length_boundary_round_trip() {
        let values: Vec<u64> =
            (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]).collect();
        let mut encoder = Encoder::default();
        values.iter().for_each(|&value| encoder.push(value));
        let bytes = encoder.finish();
        let mut decoder = Decoder(&bytes);
        for &value in &values {
            assert_eq!(decoder.pop(), value);
            assert_eq!(zigzag(unzigzag(value)), value);
        }
    }
}
